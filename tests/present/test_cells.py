import numpy as np
import pandas as pd
import pytest

from whichmodel.present.cells import cells
from whichmodel.present.summary import Table


def written(values, **options):
    return [row.cells[0] for row in cells(Table(pd.DataFrame({"x": values}), **options)).rows]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([9.8506, 18.4807, np.nan], ["9.85", "18.48", ""]),
        ([1.234e-9, 5.6e-8, 0], ["1.23e-09", "5.60e-08", "0"]),
        ([8_488_046.3, 7_000_000.2], ["8,488,046", "7,000,000"]),
        ([12.31, 11.02, 8_488_046.3], ["12.3", "11.0", "8.49e+06"]),
        ([1234.21, 1234.48], ["1,234.2", "1,234.5"]),
        ([1e-7, 5.5, 8.25], ["1.00e-07", "5.50", "8.25"]),
        ([3.0, 4.0, np.nan], ["3", "4", ""]),
        ([1e300, -np.inf], ["1.00e+300", "-inf"]),
        (["yes", None, True], ["yes", "", "True"]),
        (pd.array([1, None], dtype="Int64"), ["1", ""]),
    ],
)
def test_each_column_gets_a_precision_that_suits_it(values, expected):
    assert written(values) == expected


def test_stated_decimals_hold_for_large_totals_and_show_no_negative_zero():
    assert written([-1_400_123.44, -1_400_125.0], decimals={"x": 1}) == ["-1,400,123.4", "-1,400,125.0"]
    assert written([-0.01, -3.0], decimals={"x": 1}) == ["0.0", "-3.0"]


def test_a_p_value_is_never_shown_as_zero():
    assert written([0.0, 0.0004, 0.25], p_values=("x",)) == ["<0.001", "<0.001", "0.250"]


def test_intervals_share_their_values_precision():
    bounds = pd.DataFrame({"x": [0.81234]}), pd.DataFrame({"x": [1.0]})
    assert written([0.86586], bounds=bounds) == ["0.866", "0.812", "1.000"]
    assert written([1.0], bounds=bounds) == ["1.000", "0.812", "1.000"]


@pytest.mark.parametrize("seed", range(20))
def test_what_is_written_reads_back_close_to_the_typical_value(seed):
    rng = np.random.default_rng(seed)
    values = rng.uniform(1, 3, 6) * 10.0 ** rng.integers(-15, 15)
    assert [float(text.replace(",", "")) for text in written(values)] == pytest.approx(
        values, rel=0.006, abs=0
    )


def estimates(*rows):
    return Table(pd.DataFrame(rows, columns=["estimate", "se"]), by_row=("estimate", "se"))


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ((0.61023, 0.05871), ["0.610", "0.059"]),
        ((25_732.4, 5_875.1), ["25,732", "5,875"]),
        ((3.104e-6, 5.9e-7), ["3.10e-06", "0.59e-06"]),
        ((-2.5732e9, 5.875e8), ["-2.57e+09", "0.59e+09"]),
        ((1234.56789, 0.00123), ["1,234.5679", "0.0012"]),
        ((1_000_000_003.21, 0.52), ["1,000,000,003.21", "0.52"]),
        ((-1e-9, 0.5), ["0.000", "0.500"]),
        ((2.0, 3e-16), ["2.00", "3.0e-16"]),
        ((0.61023, np.nan), ["0.610", ""]),
        ((np.nan, np.inf), ["", "inf"]),
    ],
)
def test_an_estimate_has_three_digits_and_its_error_at_least_two(row, expected):
    assert cells(estimates(row, (7.0, 1.0))).rows[0].cells == expected


def test_decimal_points_line_up_where_rows_differ_in_precision():
    rows = cells(estimates((0.61023, 0.05871), (25_732.4, 5_875.1), (4.24, 1.68))).aligned(" ", " ").rows
    assert [row.cells[0].rjust(10) for row in rows] == ["     0.610", "25,732    ", "     4.24 "]


@pytest.mark.parametrize("unit", [1e-12, 1, 1e18])
def test_close_values_stay_apart_in_any_units(unit):
    texts = written(np.array([1.2341, 1.2348, 1.2362]) * unit)
    assert len(set(texts)) == 3 and max(map(len, texts)) <= 10
