"""The figures of a study and of a stability analysis."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import whichmodel as wm

LINE = wm.Polynomial([1, 2])


@pytest.fixture(scope="module")
def stability():
    table = LINE(60, np.random.default_rng(0))
    return wm.stability("y ~ poly(x, 1..3)", table, repeats=6, criteria="bic", cv=3)


@pytest.fixture(scope="module")
def study():
    return wm.study("y ~ poly(x, 1..3)", LINE, sizes=[10, 40], replicates=6, criteria="aic")


def test_the_heat_map_is_of_the_model_that_is_asked_for(stability):
    model, ax = "y ~ poly(x, 3)", Figure().subplots()
    assert stability.winner != model
    assert stability.plot.covariance(model, ax=ax) is ax.figure
    expected = np.cov(stability.coefficients[model].to_numpy().T)
    assert np.asarray(ax.collections[0].get_array()).reshape(4, 4) == pytest.approx(expected)


def test_printing_the_plots_lists_the_figures_and_each_draws(stability, study):
    for result, count in ((stability, 8), (study, 3)):
        names = [word.removesuffix("()") for word in repr(result.plot).split() if word.endswith("()")]
        assert len(names) == count
        assert all(getattr(result.plot, name)().axes for name in names)


def test_the_bars_are_the_rates_at_that_size(study):
    for n in (10, 40):
        widths = [bar.get_width() for bar in study.plot.wins(n).axes[0].patches]
        assert widths == [(study.choices.loc[n, "aic"] == f"y ~ poly(x, {d})").mean() for d in (1, 2, 3)]


def test_a_figure_of_what_is_not_there_says_what_is(stability, study):
    with pytest.raises(wm.InputError, match="Did you mean"):
        stability.plot.covariance("y ~ poly(x,3)")
    with pytest.raises(wm.InputError, match="10 or 40"):
        study.plot.wins(20)
