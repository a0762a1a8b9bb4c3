"""Absolute error, CRPS, and log scores that were held out elsewhere."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

import whichmodel as wm
from whichmodel.numerics.crps import crps

rng = np.random.default_rng(0)
x = rng.normal(size=600)
DATA = pd.DataFrame({"x": x, "y": x + rng.normal(size=600), "n": rng.poisson(np.exp(1 + x / 2))})
A, B = rng.normal(-1, 1, (2, 600))


def normal_crps(z):
    return z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5


@pytest.mark.parametrize("seed", range(5))
def test_crps_is_its_definition(seed):
    rng = np.random.default_rng(seed)
    values, y, weights = rng.normal(size=(7, 3)).round(), rng.normal(size=3), rng.dirichlet(np.ones(7), 3).T
    pairs = (weights * weights[:, None] * np.abs(values - values[:, None])).sum((0, 1))
    np.testing.assert_allclose(crps(values, y, weights), (weights * np.abs(values - y)).sum(0) - pairs / 2)
    few = crps(rng.normal(size=(3, 100_000)), np.full(100_000, y[0]), sampled=True)
    assert few.mean() == pytest.approx(normal_crps(y[0]), abs=0.01)


def test_absolute_error_has_paired_errors():
    models = {"flat": "y ~ 1", "line": wm.Estimator(LinearRegression(), "y ~ x")}
    result = wm.compare(models, DATA, basis="mae", cv=KFold(5))
    flat, line = (
        np.abs(DATA.y - cross_val_predict(LinearRegression(), c[:, None], DATA.y, cv=5)) for c in (0 * x, x)
    )
    expected = flat.mean(), (flat - line).mean(), stats.sem(flat - line)
    assert result.table.loc["flat", ["cv_mae", "mae_diff", "dse"]].tolist() == pytest.approx(expected)
    assert "in mean absolute error" in result.verdict.text


def test_crps_of_formulas_estimators_and_posteriors_is_near_the_truths():
    slopes = rng.normal(x @ DATA.y / (x @ x), (x @ x) ** -0.5, (2, 500, 1))

    dims = ("chain", "draw", "row")
    groups = {
        "log_likelihood": {"y": (dims, stats.norm.logpdf(DATA.y.to_numpy(), slopes * x))},
        "posterior_predictive": {"y": (dims, rng.normal(slopes * x))},
        "observed_data": {"y": ("row", DATA.y.to_numpy())},
    }
    models = {
        "normal": "y ~ x",
        "student": wm.Model("y ~ x", "student"),
        "estimator": wm.Estimator(LinearRegression(), "y ~ x"),
        "posterior": xr.DataTree.from_dict({name: xr.Dataset(group) for name, group in groups.items()}),
    }
    result = wm.compare(models, DATA, basis="crps", cv=5)
    np.testing.assert_allclose(result.table["cv_crps"], normal_crps(DATA.y - x).mean(), rtol=0.01)
    assert all(panel.draw() for panel in result.panels()[:1])


def test_crps_of_counts():
    grid = np.arange(60)[:, None]
    truth = ((stats.poisson.cdf(grid, np.exp(1 + x / 2)) - (grid >= DATA.n.to_numpy())) ** 2).sum(0)
    found = wm.compare("n ~ x", DATA, family="poisson", basis="crps").table["cv_crps"].item()
    assert found == pytest.approx(truth.mean(), rel=0.015)


def test_a_model_that_interpolates_gets_the_spread_of_its_held_out_errors():
    result = wm.compare(KNeighborsRegressor(1), DATA[["x"]], y=DATA.y, basis="crps")
    assert result.table["cv_crps"].item() == pytest.approx(np.sqrt(2 / np.pi), rel=0.1)
    new = result.predict(pd.DataFrame({"x": (fresh := rng.normal(size=2000))}), level=0.8)
    assert pd.Series(fresh + rng.normal(size=2000)).between(new["low"], new["high"]).mean() == pytest.approx(
        0.8, abs=0.05
    )
    assert new[["mean_low", "mean_high"]].isna().all().all()


def test_an_average_with_an_estimator_can_be_predicted_from():
    result = wm.compare({"flat": "y ~ 1", "line": wm.Estimator(LinearRegression(), "y ~ x")}, DATA)
    line = LinearRegression().fit(DATA[["x"]], DATA.y).predict(DATA[["x"]][:3])
    np.testing.assert_allclose(result.predict(DATA[:3])["mean"], line)
    mixed = result.predict(DATA[:3], {"flat": 1, "line": 3})["mean"]
    np.testing.assert_allclose(mixed, 0.25 * DATA.y.mean() + 0.75 * line, atol=0.01)


def test_scores_from_elsewhere_are_paired_by_label_and_clustered_by_group():
    labels, groups = pd.Index([f"r{i}" for i in range(600)]), np.arange(600) // 30
    models = {"a": wm.HeldOut(pd.Series(A, labels)), "b": wm.HeldOut(pd.Series(B - 1, labels)[::-1])}
    gaps = B - 1 - A
    assert wm.compare(models).table.loc["b", ["elpd_diff", "dse"]].tolist() == pytest.approx(
        [gaps.sum(), 600 * stats.sem(gaps)]
    )
    assert wm.compare(models, group=groups).table.loc["b", "dse"] == pytest.approx(
        20 * stats.sem(np.bincount(groups, gaps))
    )


def test_they_meet_formulas_on_the_rows_that_those_keep():
    gappy = DATA.assign(x=DATA.x.mask(DATA.index % 7 == 0))
    result = wm.compare({"ours": "y ~ x", "theirs": wm.HeldOut(A)}, gappy)
    assert result.table.loc["theirs", "elpd_loo"] == pytest.approx(A[gappy.x.notna()].sum())
    later = np.where(DATA.index < 400, np.nan, A)
    split = wm.compare(
        {"ours": "y ~ x", "theirs": wm.HeldOut(later)}, DATA, cv=[(range(400), range(400, 600))]
    )
    assert split.table.loc["theirs", "elpd_cv"] == pytest.approx(A[400:].sum())


def test_advice_to_average_says_who_must_do_it():
    left = np.arange(600) % 2 == 0
    result = wm.compare(
        {"a": wm.HeldOut(np.where(left, -1, -4.0)), "b": wm.HeldOut(np.where(left, -4, -1.0))}
    )
    assert "pool the models' draws in those shares yourself" in result.verdict.text


@pytest.mark.parametrize(
    ("scores", "complaint"),
    [
        (B[:9], "has 9"),
        (np.ones((600, 5)), "one log score"),
        (["a"], "numbers"),
        (np.where(B > 1, np.nan, B), "no score in"),
    ],
)
def test_unusable_scores_are_refused(scores, complaint):
    with pytest.raises(wm.InputError, match=complaint):
        wm.compare({"a": wm.HeldOut(A), "b": wm.HeldOut(scores)})


def test_a_series_counted_from_0_has_labels_too():
    scores = pd.Series(A - 0.1)
    table = wm.compare({"a": wm.HeldOut(pd.Series(A)), "b": wm.HeldOut(scores.sort_values())}).table
    assert table.loc["b", "dse"] == pytest.approx(0, abs=1e-9)
