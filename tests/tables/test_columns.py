import random
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from whichmodel.core.errors import InputError
from whichmodel.tables.columns import find_column, select
from whichmodel.tables.labels import plain_event


def cleaned(values, label=False):
    table, findings, _ = select(pd.DataFrame({"x": values}), ["x"], ["x"] * label)
    return table["x"], [finding.code for finding in findings]


def test_names_match_whatever_their_case_spaces_or_unicode_form():
    table = pd.DataFrame(columns=["Mass ", "e\u0301te\u0301", "aB", "Ab"])
    assert [find_column(table, name) for name in ["mass", "ÉTÉ", "Ab"]] == ["Mass ", "e\u0301te\u0301", "Ab"]
    with pytest.raises(InputError, match="'aB' or 'Ab'"):
        find_column(table, "ab")
    with pytest.raises(InputError, match="Did you mean 'Mass '"):
        find_column(table, "mas")
    with pytest.raises(InputError, match="reset_index"):
        find_column(table.rename_axis("day"), "day")


def test_rows_with_gaps_are_named_by_label_and_counted_by_column():
    frame = pd.DataFrame(
        {"x": [1, np.nan, 3, np.nan], "g": ["a", "b", None, None], "unused": np.nan}, index=list("pqrs")
    )
    before = frame.copy()
    table, (finding,), _ = select(frame, ["g", "x", "X"])
    assert table.to_dict("index") == {"p": {"g": "a", "x": 1}}
    assert finding.rows == ("q", "r", "s")
    assert "2 in 'g' and 2 in 'x'" in finding.message
    pd.testing.assert_frame_equal(frame, before)


def test_clean_numbers_do_not_follow_later_edits():
    frame = pd.DataFrame({"x": np.arange(5.0), "n": np.arange(5), "y": np.ones(5)})
    table, findings, _ = select(frame, ["y", "n"])
    assert findings == []
    assert not any(np.shares_memory(table[name], frame[name]) for name in ["y", "n"])


@pytest.mark.parametrize(
    ("values", "expected", "kind"),
    [
        (pd.array([1, None, 3], "Int64"), [1, 3], "i"),
        (pd.array([1.5, None], "Float64"), [1.5], "f"),
        (pd.array([1.5, None], "float64[pyarrow]"), [1.5], "f"),
        (pd.array([True, None], "boolean"), [True], "b"),
        (pd.array(["1.5", None], "string[python]"), [1.5], "f"),
        (pd.arrays.SparseArray([1.0, np.nan]), [1], "f"),
        (pd.Series([1, None, 2.5], dtype=object), [1, 2.5], "f"),
        (pd.Series([1, pd.NA, 2], dtype=object), [1, 2], "f"),
        ([True, None, False], [True, False], "b"),
        ([Decimal("0.1"), None], [0.1], "f"),
        ([1, "2.5", " 3 ", "n/a", 1e-20], [1, 2.5, 3, 1e-20], "f"),
        (["12,34,567", "1,000"], [1234567, 1000], "i"),
        (["7.7%", "0", "100 %"], [0.077, 0, 1], "f"),
        (["-$1,200.50", "$-3", "($4)", "+5"], [-1200.5, -3, -4, 5], "f"),
        (["TRUE", "false", "NA", "True "], [True, False, True], "b"),
        (["WAHR", "FALSCH"], [True, False], "b"),
        (["yes", "N", "1", "0", "0"], [True, False, True, False, False], "b"),
        ([date(2024, 1, 31), None], [pd.Timestamp("2024-01-31")], "M"),
        (["31/01/2024", "", "1/2/2024"], [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")], "M"),
    ],
)
def test_columns_come_out_in_plain_types(values, expected, kind):
    column, _ = cleaned(values)
    assert (column.tolist(), column.dtype.kind) == (expected, kind)
    assert isinstance(column.dtype, np.dtype)


@pytest.mark.parametrize(
    "levels",
    [["Yes", "No"], ["F", "F"], ["M01", "M02"], ["20-29", "30-39", "40+"], ["5 mg", "10 mg"], ["2024Q1"]],
)
def test_levels_stay_as_written(levels):
    column, codes = cleaned(levels)
    assert (column.tolist(), codes) == (levels, [])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1.5, 2.5, "oops", 4], "'x' has 'oops' in row 2.*C\\(x\\)"),
        (["<0.1"] * 60 + [str(x) for x in range(40)], "'<0.1' in row 0"),
        ([f"{x}.5 kg" for x in range(30)], "'0.5 kg' in row 0"),
        (["1,234", "5"], "ambiguous"),
        (["1,5", "2.5", "3.5"], "'1,5' in row 0"),
        (["5%", "0.3"], "same unit"),
        (["$5", "€3"], "same unit"),
        ([1.0, -np.inf], "'x' has '-inf' in row 1"),
        (["1", "1e999"], "infinite"),
        (["a", "#REF!"], "spreadsheet error"),
        (["01/02/2024", "03/04/2024"], "day or the month"),
        (["2024-01-01", "2024-01-02", "soon"], "'soon' in row 2"),
        (["AA", "Aa", "aa", "b"], "letter case"),
        (["aB3", "Ab3", "c"], "letter case"),
        ([1j, 2], "complex"),
        ([[1], [2]], "single value"),
        ([np.nan, np.nan], "No rows are left"),
        ([None, None], "No rows are left"),
        ([], "no rows"),
    ],
)
def test_bad_columns_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        cleaned(values)


@pytest.mark.parametrize("kind", ["str", object, "category"])
def test_levels_that_differ_by_case_or_spaces_are_merged_aloud(kind):
    column, codes = cleaned(
        pd.Series(["New York", "new york", "New\u00a0York ", "New York", "Bern"], dtype=kind)
    )
    assert (column.tolist(), codes) == (["New York"] * 4 + ["Bern"], ["merged_levels"])


def test_words_in_a_dataframe_are_levels():
    column, codes = cleaned(["NA", "Europe", "None"])
    assert (column.tolist(), codes) == (["NA", "Europe", "None"], ["kept_level"])


def test_a_categorical_keeps_its_order_and_loses_unused_levels():
    column, _ = cleaned(pd.Categorical(["low", "high", None], ["low", "mid", "high"], ordered=True))
    assert (column.cat.categories.tolist(), column.cat.ordered) == (["low", "high"], True)


def test_labels_are_categories_whatever_they_look_like():
    assert cleaned(["1", "2", "3+"], label=True)[0].tolist() == ["1", "2", "3+"]
    years, _ = cleaned([2008, np.nan, 2007], label=True)
    assert [str(year) for year in years] == ["2008", "2007"]


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "'.", "\u202f,"])
def test_grouped_numbers_are_read_exactly(marks):
    rng = random.Random(0)
    plain = [f"{rng.gauss(0, 1) * 10 ** rng.randint(0, 9):,.{rng.randint(1, 12)}f}" for _ in range(300)]
    column, _ = cleaned([text.translate(str.maketrans(",.", marks)) for text in plain])
    assert column.tolist() == [float(text.replace(",", "")) for text in plain]


@pytest.mark.parametrize(
    "pair",
    [
        (False, True),
        (0, 1),
        (0.0, 1.0),
        ("0", "1"),
        ("No", "YES"),
        ("n", "y"),
        ("F", "T"),
        (np.False_, np.True_),
    ],
)
def test_the_plain_event(pair):
    assert plain_event(pair) is plain_event(pair[::-1]) is pair[1]


@pytest.mark.parametrize(
    "levels", [("case", "control"), (1, 2), ("F", "M"), ("yes", "y"), ("yes",), (0, 1, "y")]
)
def test_no_plain_event(levels):
    assert plain_event(levels) is None
