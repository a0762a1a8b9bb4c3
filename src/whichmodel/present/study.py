"""What a selection study shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import sqrt

import pandas as pd

from whichmodel.core.findings import Finding
from whichmodel.core.quantities import BASES
from whichmodel.core.wording import listed
from whichmodel.present.digits import written
from whichmodel.present.summary import Summary, Table

_MOST_MODELS = 15
UNITS = {"elpd": "elpd on n new rows", "mse": "mean squared error", "brier": "Brier score"}


@dataclass(frozen=True, eq=False)
class StudyTables:
    """The tables of a `Study`, and the truth in words."""

    source: str
    replicates: int
    truth: str | None
    rates: pd.DataFrame
    outcomes: pd.DataFrame
    agreement: pd.DataFrame
    regret: pd.DataFrame
    unit: str
    held_out: str
    has_units: bool

    @property
    def yardstick(self) -> str:
        return "the candidate that is best on average" if self.has_units else "each sample's best candidate"

    @property
    def target(self) -> str:
        return "the true model" if self.truth else "the best predictor"


def titled(criterion: str) -> str:
    if criterion not in BASES or criterion == "cv":  # In a study, "cv" is either of the folds' scores.
        return criterion.replace("cv", "CV")
    return BASES[criterion].ranks.title


def wins(rates: pd.DataFrame) -> pd.DataFrame:
    """Models × criteria, in the order given. Of very many models, the rarely chosen share a row."""
    wide = rates.pivot(index="model", columns="criterion", values="rate")
    wide = wide.loc[rates["model"].unique(), rates["criterion"].unique()].rename(columns=titled)
    if len(wide) > _MOST_MODELS:
        kept = wide.index.isin(wide.max(axis=1).nlargest(_MOST_MODELS - 1).index)
        rest = wide[~kept].sum().to_frame(f"{(~kept).sum():,} others").T
        wide = pd.concat([wide[kept], rest])
    return wide.rename_axis(index="model", columns=None)


def percentages(shares: pd.DataFrame, title: str, marks: dict[str, str], caption: str) -> Table:
    return Table(100 * shares, dict.fromkeys(shares.columns, 0), marks, caption, title)


def noise(count: int) -> str:
    return f"The Monte Carlo error of a rate is at most {50 / sqrt(count):.1f} points."


def summarise(shown: StudyTables, findings: Sequence[Finding]) -> Summary:
    sizes = shown.rates["n"].unique()
    heading = f"{shown.replicates:,} samples of {listed(f'{n:,}' for n in sizes)} rows from {shown.source}"
    if shown.held_out:
        heading += f"\nCV and the verdict leave out {shown.held_out}, and regret is for predicting those."
    targets = shown.outcomes.groupby("n")["target"].first()
    tables = [
        percentages(
            wins(rates),
            f"Chosen at n = {n:,} (% of samples)",
            {targets[n]: "*"},
            f"* {shown.target}. {noise(shown.replicates)}" if n == sizes[-1] else "",
        )
        for n, rates in shown.rates.dropna(subset="rate").groupby("n")
    ]
    return Summary(heading, [*tables, _scorecard(shown), *_agreement(shown)], verdict(shown), findings)


def _scorecard(shown: StudyTables) -> Table:
    both = shown.outcomes.merge(shown.regret)
    shares = ["right", "too_simple", "too_complex", *["other"] * bool(both["other"].any())]
    values = (100 * both[shares]).rename(columns=lambda name: name.replace("_", " "))
    decimals = dict.fromkeys(values.columns, 0)
    values = values.assign(**{"regret": both["regret"], "±": both["regret_se"]})
    values.index = pd.Index(
        [f"{n:,}, {titled(name)}" for n, name in zip(both["n"], both["criterion"], strict=True)],
        name="n, criterion",
    )
    if shown.unit == "elpd":
        decimals |= {"regret": 2, "±": 2}
    caption = (
        f"right: chose {shown.target} (%); too simple and too complex: fewer and more parameters than it. "
        f"regret: {UNITS[shown.unit]} lost against {shown.yardstick}, ± its Monte Carlo error."
    )
    return Table(values, decimals, caption=caption, title="How the criteria did")


def _agreement(shown: StudyTables) -> Iterator[Table]:
    if shown.agreement["criteria"].nunique() > 2:
        wide = shown.agreement.pivot(index="criteria", columns="n", values="rate")
        wide = wide.loc[shown.agreement["criteria"].unique()].rename_axis(columns=None)
        wide = wide.rename(lambda pair: " & ".join(map(titled, pair.split(" & "))))
        yield percentages(wide.rename(columns="n = {:,}".format), "The same choice (% of samples)", {}, "")


def verdict(shown: StudyTables) -> str:
    """About the largest size that has results."""
    scored = shown.outcomes.merge(shown.regret).dropna(subset="right")
    if scored.empty:
        return "No true model is named and none could be scored on fresh rows, so there are only the rates."
    n = scored["n"].max()
    last = scored[scored["n"] == n].set_index("criterion").rename(in_a_sentence)
    found = listed(f"{rate:.0%} by {name}" for name, rate in last["right"].sort_values()[::-1].items())
    sentences = [
        f"With {n:,} rows, the share of samples that find {shown.target}, "
        f"{last['target'].iloc[0]}, is {found}."
    ]
    if not shown.truth:
        sentences.insert(
            0, "No candidate is known to be true, so the target is the best predictor of fresh rows."
        )
    if (regret := last["regret"].dropna().sort_values()).nunique() > 1:
        least, most = written([regret.iloc[0], regret.iloc[-1]])
        sentences.append(
            f"Regret runs from {least} ({regret.index[0]}) to {most} ({regret.index[-1]}), "
            f"in {UNITS[shown.unit]}."
        )
    for rate in shown.agreement.query("n == @n and criteria == 'all'")["rate"].dropna():
        sentences.append(f"{'Both' if len(last) == 2 else 'All'} criteria agree in {rate:.0%} of samples.")
    for rate in last["coverage"].dropna():
        sentences.append(f"The verdict's contenders hold {shown.yardstick} in {rate:.0%}.")
    return " ".join(sentences)


def in_a_sentence(criterion: str) -> str:
    return "the verdict" if criterion == "verdict" else titled(criterion)
