"""New rows keep their places, and what is odd about them is named."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression

import whichmodel as wm
from whichmodel.prediction import table as prediction


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x, site, unit = rng.uniform(1, 5, 120), rng.choice(["north", "south"], 120), np.repeat(range(12), 10)
    y = np.log(x) + (site == "south") + rng.normal(size=12)[unit] + rng.normal(0, 0.3, 120)
    return pd.DataFrame({"x": x, "site": site, "unit": unit, "y": y, "k": rng.binomial(8, 0.3, 120), "n": 8})


@pytest.fixture(scope="module")
def result(table):
    return wm.compare("y ~ log(x) + site", table)


def quietly(predict, *arguments):
    with warnings.catch_warnings(action="error"):
        return predict(*arguments)


def test_rows_keep_their_order_and_labels_and_a_gap_gets_a_gap(table, result):
    new = pd.DataFrame(
        {"x": [3, np.nan, 2, 4], "site": ["south", "north", "north", None]}, ["c", "a", "a", "b"]
    )
    found = quietly(result.predict, new)
    slopes = np.linalg.lstsq(np.c_[np.ones(120), np.log(table["x"]), table["site"] == "south"], table["y"])[0]
    assert found.index.equals(new.index)
    assert found.isna().sum(axis=1).tolist() == [0, 6, 0, 6]
    assert found["mean"].dropna().tolist() == pytest.approx(
        [slopes @ [1, np.log(3), 1], slopes @ [1, np.log(2), 0]], abs=0.02
    )
    assert np.isnan(result.predict_draws(new)).all(0).tolist() == [False, True, False, True]


def test_a_table_of_gaps_alone_and_an_empty_one(result):
    assert result.predict({"x": [np.nan], "site": ["north"]}).isna().all(axis=None)
    assert result.predict(pd.DataFrame({"x": [], "site": []})).shape == (0, 6)


@pytest.mark.parametrize(
    ("change", "told", "empty"),
    [
        ({"site": ["north", "sooth"]}, r"site is 'sooth' in row 1.*Did you mean 'south'", True),
        ({"x": [2, -1]}, r"log\(x\) is not a finite number in row 1", True),
        (
            {"x": [2, 50]},
            r"Extrapolation: x is outside the fitted range, 1\.0\d+ to 4\.9\d+, in row 1\.",
            False,
        ),
    ],
)
def test_what_is_odd_is_named(result, change, told, empty):
    with pytest.warns(UserWarning, match=told) as caught:
        found = result.predict({"x": [2, 3], "site": ["north", "south"]} | change)
    assert found["mean"].isna().tolist() == [False, empty]
    assert caught[0].filename == __file__


def test_with_no_row_to_predict_an_unknown_level_is_an_error(result):
    with pytest.raises(wm.InputError, match="site is 'west' in row 0"):
        result.predict({"x": [2], "site": ["west"]})


def test_one_finding_covers_all_the_blocks(result, monkeypatch):
    monkeypatch.setattr(prediction, "_BLOCK_ROWS", 2)
    new = pd.DataFrame({"x": 2, "site": ["a", "a", "north", "b", "south"]})
    (finding,) = [each for each in result.predicted(new, "regularised", 0.95, None).findings if each.rows]
    assert (finding.code, finding.rows) == ("new_level", (0, 1, 3))
    assert "'a' or 'b'" in finding.message


def test_a_label_that_is_no_fitted_group_is_named(table):
    fit = wm.Model("y ~ 1 + (1|unit)").fit(table)
    with pytest.warns(UserWarning, match="unit is '77' in row 1. That is no fitted group"):
        found = fit.predict({"unit": [3, 77]})
    with pytest.warns(UserWarning, match="no column unit"):
        assert found.iloc[1].tolist() == pytest.approx(fit.predict({"x": [0]}).iloc[0].tolist())
    with pytest.raises(wm.InputError, match="the table's index"):
        fit.predict(table.set_index("unit"))


def test_a_new_pair_of_known_labels_is_a_new_group(table):
    some = table.query("not (unit == 3 and site == 'north')")
    with pytest.warns(UserWarning, match="unit:site is '3:north' in row 1"):
        wm.Model("y ~ (1|unit:site)").fit(some).predict({"unit": [3, 3], "site": ["south", "north"]})


def test_an_empty_cell_of_an_interaction_is_named(table):
    fit = wm.Model("y ~ site * I(x > 3)").fit(table.query("x <= 3 or site == 'north'"))
    quietly(fit.predict, {"site": ["north", "north", "south"], "x": [2, 4, 2]})
    with pytest.warns(UserWarning, match="cannot predict row 1"):
        fit.predict({"site": ["south", "south"], "x": [2, 4]})


def test_durations_have_a_range_too(table):
    fit = wm.Model("y ~ wait").fit(table.assign(wait=pd.to_timedelta(table["x"], "D")))
    with pytest.warns(UserWarning, match="Extrapolation: wait"):
        fit.predict({"wait": pd.to_timedelta([2000], "D")})


def test_the_notes_name_the_event_and_any_dependence(table):
    outcome = table.assign(y=np.where(table["k"] > 2, "survived", "dead"))
    event, narrow = wm.compare("y ~ x", outcome, group="unit").predict({"x": [2]}).attrs["notes"]
    assert event == "The mean is the chance that y is survived."
    assert "too narrow" in narrow


def test_a_files_row_for_the_mean_is_predicted_and_a_total_is_named(result, tmp_path):
    (path := tmp_path / "new.csv").write_text(
        "who,x,site\nMin,2,north\nMax,4,north\nMean,3,north\nTotal,9,\n"
    )
    with pytest.warns(UserWarning, match="Left out line 5"):
        assert result.predict(path).index.tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ((0.9,), "write level="),
        (({"y ~ log(x) + site": "a"},), "must be numbers"),
        (("regularised", None), "level must"),
    ],
)
def test_slips_in_the_arguments_are_named(table, result, arguments, told):
    with pytest.raises(wm.InputError, match=told):
        result.predict(table[:1], *arguments)
    with pytest.raises(wm.InputError, match="2 columns are named 'x'"):
        result.predict(table[["x", "x", "site"]])


def test_a_class_with_a_gap_is_empty(table):
    graded = table.assign(y=pd.qcut(table["y"], 3, ["low", "mid", "top"]))
    found = wm.compare("y ~ x", graded).predict({"x": [np.nan, 3]})
    assert found.isna().all(axis=1).tolist() == [True, False]
    assert found.loc[1, "class"] == found.iloc[1, 1:].astype(float).idxmax()[2:-1]


def test_counts_and_shares_are_never_mixed(table):
    fit = wm.Model("cbind(k, n - k) ~ 1").fit(table)
    share = table["k"].mean() / 8
    assert fit.predict({"k": [np.nan] * 2, "n": [8, 8]})["mean"].tolist() == pytest.approx(
        [share] * 2, abs=0.005
    )
    partly = fit.predict({"k": [1, np.nan], "n": [10, 10]})["mean"]
    assert partly.tolist() == pytest.approx([10 * share, np.nan], abs=0.05, nan_ok=True)


@pytest.mark.parametrize(
    ("estimator", "empty"), [(LinearRegression(), True), (HistGradientBoostingRegressor(max_iter=3), False)]
)
def test_an_estimator_gets_a_gap_only_if_it_takes_none(table, estimator, empty):
    result = wm.compare({"own": estimator}, table[["x"]], y=table["y"], cv=2)
    with pytest.warns(UserWarning, match="Extrapolation: x"):
        found = result.predict(pd.DataFrame({"x": [2, np.nan, 9]}))
    assert found["mean"].isna().tolist() == [False, empty, False]


@pytest.mark.parametrize(
    ("text", "empty"),
    [
        ('x\n2\n\n3\n""\n\n', [False, True, False, True]),
        ("x,z\n,\n2,1\n,\n3,1\n,\n,\n", [True, False, True, False]),
    ],
)
def test_a_files_empty_rows_keep_their_places(table, tmp_path, text, empty):
    (path := tmp_path / "new.csv").write_text(text)
    found = wm.Model("y ~ x").fit(table).predict(path)
    assert (found.index.tolist(), found["mean"].isna().tolist()) == ([2, 3, 4, 5], empty)
