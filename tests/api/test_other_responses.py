"""Predictions, figures and notes for classes, censored responses and extra zeros."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from response_tables import CASES, GRADES, ORDERED, table_of
from scipy import stats
from scipy.special import expit
from simulated import codes, finding, regression
from statsmodels.duration.survfunc import SurvfuncRight

import whichmodel as wm

NEW = {"x": [-1.0, 1.0]}


@cache
def compared(case):
    left, family, _ = CASES[case]
    return wm.compare([f"{left} ~ x", f"{left} ~ 1"], table_of(case, 1000), family=family)


def line(figure, label):
    (found,) = [each for each in figure.axes[0].lines if each.get_label() == label]
    return np.asarray(found.get_xdata(), float), np.asarray(found.get_ydata(), float)


def test_the_survival_curve_and_its_median_are_the_true_ones():
    result, truth = compared("weibull"), stats.weibull_min(1.5, scale=30 * np.exp(np.array(NEW["x"]) / 2))
    for source in (result, result.fits[result.verdict.recommended]):
        found = source.predict(NEW, times=[0, 12.5, 40])
        assert found["median"].to_numpy() == pytest.approx(truth.median(), rel=0.1)
        for time in (0, 12.5, 40):
            assert found[f"survival[{time}]"].to_numpy() == pytest.approx(truth.sf(time), abs=0.04)


def test_default_times_are_round_and_within_the_follow_up():
    columns = compared("one end").predict(NEW).columns[6:]
    assert columns.tolist() == [f"survival[{time}]" for time in (5, 10, 15, 20)]


@pytest.mark.parametrize("times", [[-1], "soon", [np.nan], [[1, 2]], [[1], [1, 2]]])
def test_times_must_be_times(times):
    with pytest.raises(wm.InputError, match="times must be numbers"):
        compared("weibull").predict(NEW, times=times)


def test_times_need_a_survival_response():
    with pytest.raises(wm.InputError, match="Surv"):
        wm.Model("y ~ x").fit(regression()).predict(NEW, times=[1])


def test_an_infinite_mean_is_left_empty():
    table = regression(n=200).assign(y=np.exp(np.random.default_rng(1).logistic(0, 2, 200)))
    found = wm.Model("y ~ x", "loglogistic").fit(table).predict(NEW)
    assert found.filter(like="mean").isna().all(axis=None) and found["median"].notna().all()


def test_classes_get_their_probabilities_in_order():
    found = compared("ordinal").predict(NEW)
    above = expit(np.array(NEW["x"])[:, None] - [-np.inf, -1.5, 0, 1.5, np.inf])
    assert found.columns.tolist() == ["class", *(f"p[{grade}]" for grade in GRADES)]
    assert found.iloc[:, 1:].to_numpy() == pytest.approx(-np.diff(above), abs=0.05)
    assert set(compared("ordinal").predict_draws(NEW).ravel()) == set(GRADES)


def test_ratings_averaged_with_amounts_are_numbers():
    table = table_of("ordinal").assign(y=lambda table: pd.Index(GRADES).get_indexer(table["y"]))
    result = wm.compare("y ~ x", table, family=["ordinal", "normal"])
    by_class = result.predict(NEW, {"ordinal": 1}).filter(like="p[").to_numpy() @ np.arange(4)
    expected = (by_class + result.predict(NEW, {"normal": 1})["mean"]) / 2
    assert np.allclose(result.predict(NEW, {"ordinal": 1, "normal": 1})["mean"], expected, atol=0.02)
    assert len(line(result.plot.curves(), "ordinal")[0]) == 100


def test_censored_rows_have_no_metrics():
    with pytest.raises(wm.InputError, match="only a bound"):
        compared("weibull").score()


@pytest.mark.parametrize(
    ("case", "words"), [("ordinal", "nothing here speaks"), ("unequal slopes", "evidence")]
)
def test_an_ordinal_and_a_categorical_model_test_proportional_odds(case, words):
    result = wm.compare(f"{ORDERED} ~ x", table_of(case, 400), family="auto")
    assert f"{words} against proportional odds" in finding(result, "proportional_odds").message


def test_proportional_odds_are_tested_however_the_left_sides_are_written():
    result = wm.compare([f"{ORDERED} ~ x", "y~x"], table_of("unequal slopes", 400))
    assert "evidence against" in finding(result, "proportional_odds").message


def test_without_a_predictor_nothing_is_said_of_proportional_odds():
    assert "proportional_odds" not in codes(wm.compare(f"{ORDERED} ~ 1", table_of("ordinal"), family="auto"))


def test_survival_curves_are_kaplan_meier_and_the_true_mean_curve():
    table, figure = table_of("weibull", 1000), compared("weibull").plot.survival()
    peer, (times, steps) = SurvfuncRight(table["y"], table["seen"]), line(figure, "Kaplan–Meier")
    assert steps == pytest.approx(np.append(1, peer.surv_prob)[peer.surv_times.searchsorted(times, "right")])
    truth = stats.weibull_min.sf(times[:, None], 1.5, scale=30 * np.exp(table["x"] / 2)).mean(1)
    assert line(figure, "Surv(y, seen) ~ x")[1] == pytest.approx(truth, abs=0.03)


def test_survival_by_levels_keeps_labels_as_text():
    table = table_of("weibull").assign(
        arm=lambda t: np.where(t["x"] > 0, "$a_$", "b"), site=list("abcdefghij") * 30
    )
    plot = wm.compare(["Surv(y, seen) ~ arm", "Surv(y, seen) ~ site + x"], table).plot
    assert line(plot.survival("arm"), r"arm = \$a_\$")[1][0] == 1
    assert len(plot.survival("x").axes[0].lines) == 7
    with pytest.raises(wm.InputError, match="10 levels"):
        plot.survival("site")
    with pytest.raises(wm.InputError, match="Surv"):
        compared("ordinal").plot.survival()


def test_curves_mark_censored_rows_and_bars_are_the_shares():
    table = table_of("weibull", 1000)
    assert len(line(compared("weibull").plot.curves(), "censored: beyond this")[0]) == (~table["seen"]).sum()
    bars = compared("ordinal").plot.predictive().axes[0].containers[0]
    assert bars.datavalues == pytest.approx(
        table_of("ordinal", 1000)["y"].value_counts(True)[GRADES].to_numpy()
    )


@pytest.mark.parametrize(
    ("case", "title"),
    [("categorical", "Shares by class"), ("weibull", "Survival curves"), ("hurdle_gamma", "The data")],
)
def test_every_figure_of_the_report_draws(case, title):
    panels = compared(case).panels()
    assert any(panel.title.startswith(title) for panel in panels)
    assert all(panel.draw().axes for panel in panels)


def test_curves_hold_a_bound_that_varies_at_its_typical_value():
    table = regression().assign(limit=lambda table: 1 + table["z"])
    curve = line(
        wm.compare("censored(y, upper=limit) ~ x", table).plot.curves(), "censored(y, upper=limit) ~ x"
    )
    assert 0.8 < curve[1].max() / table["limit"].median() < 1


def test_a_rootogram_counts_the_rows_that_it_leaves_out():
    result = wm.compare("y ~ 1", {"y": [*np.arange(200) % 5, 60, 90]}, family="poisson")
    assert "Not shown: 2 rows" in result.plot.predictive().axes[0].get_xlabel()
