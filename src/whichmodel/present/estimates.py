"""A model's estimates and the tests of nested models, as tables for a reader."""

from collections.abc import Iterator

import pandas as pd

from whichmodel.core.estimates import EstimateTable
from whichmodel.present.summary import Table

MOST_PRINTED = 25
_MOST_PAIRS = 15
_IN_OWN_UNITS = ("estimate", "se", "low", "high")
_MANY_DF = 1000  # Beyond this, t is normal.


def estimates_table(found: EstimateTable, model: str, searched: bool, most: int = MOST_PRINTED) -> Table:
    """With at `most` so many rows. Coefficients are cut before variances are."""
    rows, sentences = _first_rows(found, most), [found.caption]
    shown = rows[[*_IN_OWN_UNITS, "p"]].copy()
    if _df_differ(rows):
        shown.insert(4, "df", rows["df"].where(rows["df"] < _MANY_DF))
    if len(kinds := rows["ratio_of"].dropna().unique()) == 1:
        shown[f"{kinds[0]} ratio"] = rows["ratio"]
    elif len(kinds):
        shown["ratio"], shown["of"] = rows["ratio"], rows["ratio_of"]
    if searched:
        sentences.append("The same rows chose these terms, so the intervals are too narrow and p too small.")
    if len(rows) < len(found.table):
        sentences.append(f"These are {len(rows)} of {len(found.table):,} rows: estimates() has all.")
    shown = shown.dropna(axis=1, how="all")
    return Table(
        shown,
        {"df": 1},
        caption=" ".join(sentences),
        title=f"Estimates of {model}",
        p_values=("p",),
        by_row=tuple(key for key in _IN_OWN_UNITS if key in shown),
    )


def _first_rows(found: EstimateTable, most: int) -> pd.DataFrame:
    table = found.table
    if len(table) <= most:
        return table
    is_coefficient = table.index.isin(found.covariance.index)
    others = table[~is_coefficient].head(max(most // 2, most - is_coefficient.sum()))
    return pd.concat([table[is_coefficient].head(most - len(others)), others])


def _df_differ(rows: pd.DataFrame) -> bool:
    """A single residual df is in the caption."""
    known = rows["df"].dropna()
    return bool(known.min() < _MANY_DF and (known.nunique() > 1 or known.iloc[0] % 1))


def tests_tables(tests: pd.DataFrame) -> Iterator[Table]:
    """Nothing where no pair has a p."""
    if tests["p"].isna().all():
        return
    sentences = ["Each tests the first model against the second, which contains it."]
    if len(tests) > _MOST_PAIRS and len(steps := _steps(tests).head(2 * _MOST_PAIRS)) < len(tests):
        sentences.append(f"These are {len(steps)} of {len(tests):,} pairs, with no model in between.")
        tests = steps
    sentences.append("p does not allow for how many tests there are.")
    notes = {note: number for number, note in enumerate(tests["note"][tests["note"] != ""].unique(), 1)}
    sentences += [f"({number}) {note}" for note, number in notes.items()]
    shown = tests.set_index(["small", "large"])[["test", "statistic", "df", "df_denominator", "p"]]
    shown = shown.assign(note=[f"({notes[note]})" if note else None for note in tests["note"]])
    yield Table(
        shown.dropna(axis=1, how="all").rename(columns={"df_denominator": "denominator df"}),
        {"statistic": 2},
        caption=" ".join(sentences),
        title="Tests of nested models",
        p_values=("p",),
    )


def _steps(tests: pd.DataFrame) -> pd.DataFrame:
    pairs = tests[["small", "large"]]
    through = pairs.merge(pairs, left_on="large", right_on="small")[["small_x", "large_y"]]
    return tests[~pd.MultiIndex.from_frame(pairs).isin(pd.MultiIndex.from_frame(through))]
