import numpy as np
import pytest
from simulated import regression

import whichmodel as wm
from whichmodel.core.folds import Refit, Split

SPLITS = [
    Split(np.arange(5, 15), 40),
    Split(np.arange(20, 25), 40, np.arange(25, 40)),
    Refit.on(np.arange(9), 40),
]


@pytest.mark.parametrize("intercept", [0, 1])
@pytest.mark.parametrize("outlier", [1, 1e12])
def test_held_out_means_are_those_of_a_refit(intercept, outlier):
    table = regression("lognormal", 40)
    table.loc[30, "x"] *= outlier
    x, y = np.c_[np.ones((40, intercept)), table["x"]], np.log(table["y"]) - table["z"]
    fit = wm.Model(f"y ~ {intercept} + x + offset(z)", "lognormal").fit(table)
    means = np.concatenate([each.mean() for each in fit.refits.predict(SPLITS)])
    for split, found in zip(SPLITS, np.split(means, [10, 15]), strict=True):
        scaled = x / np.abs(x[split.train]).max(0)
        coef, (rss,), *_ = np.linalg.lstsq(scaled[split.train], y[split.train])
        expected = (scaled @ coef + table["z"] + rss / len(split.train) / 2)[split.test]
        ordinary = split.test != 30
        np.testing.assert_allclose(np.log(found[ordinary]), expected[ordinary], atol=1e-9)
