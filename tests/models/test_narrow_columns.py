"""Columns that vary by a tiny share of their size, such as timestamps."""

import numpy as np
import pytest
from simulated import codes, regression

import whichmodel as wm

EPOCH = 1.7e12


@pytest.mark.parametrize("family", ["normal", "bernoulli", "negbinomial"])
@pytest.mark.parametrize("priors", [{}, {"coef": "normal(0, 1)"}])
def test_a_shift_changes_no_score_slope_or_prediction(family, priors):
    table = regression(family, 50).assign(x=lambda t: np.round(64 * t.x) / 64)
    plain, shifted = (
        wm.compare({"m": "y ~ z + x"}, table.assign(x=table.x + by), family=family, priors=priors)
        for by in (0, EPOCH)
    )
    columns = ["n_params", "log_lik", "cv_mse", "elpd_cv", "elpd_loo"]
    np.testing.assert_allclose(shifted.table[columns], plain.table[columns], rtol=1e-5)
    before, after = (result.fits["m"].summary()["mean"] for result in (plain, shifted))
    assert after["x"] == pytest.approx(before["x"], abs=0.03)
    assert after["intercept"] == pytest.approx(-EPOCH * after["x"], rel=1e-9)
    means = [r.predict({"x": [by + 1], "z": [0]})["mean"].iloc[0] for r, by in ((plain, 0), (shifted, EPOCH))]
    assert means[1] == pytest.approx(means[0], rel=0.03)


@pytest.mark.parametrize("right", ["g * x", "0 + g + x"])
def test_a_timestamp_stays_beside_a_category(right):
    table = regression(n=60).assign(g=list("ab") * 30, x=lambda t: np.round(64 * t.x) / 16)
    plain, shifted = (
        wm.compare(f"y ~ {right}", table.assign(x=table.x + by)).table.iloc[0] for by in (0, EPOCH)
    )
    assert shifted[["n_params", "log_lik"]].tolist() == pytest.approx(
        plain[["n_params", "log_lik"]].tolist(), abs=0.02
    )


def test_rounding_errors_are_still_no_predictor():
    table = regression(n=60).assign(ms=lambda t: EPOCH + 1000 * t.x, tenth=[0.3, 0.1 + 0.2] * 30)
    result = wm.compare(["y ~ ms", "y ~ ms + I(ms / 1000)", "y ~ ms + tenth"], table)
    assert result.table["n_params"].tolist() == [3, 3, 3] and "redundant" in codes(result)


def test_redundant_indicators_of_a_long_table_are_found():
    rng = np.random.default_rng(0)
    level = rng.integers(12, size=300_000)
    fit = wm.Model("y ~ C(level) + C(coarse)").fit(
        {"level": level, "coarse": level // 4, "y": rng.normal(size=len(level))}
    )
    assert fit.maximum_likelihood.n_params == 13
