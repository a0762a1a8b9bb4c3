import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import whichmodel as wm

ONE_PANEL = ["comparison", "probabilities", "sensitivity", "errors", "criteria", "curves", "differences"]
ONE_PANEL += ["pareto_k", "predictive", "pit", "pit_ecdf"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 90)
    columns = {"x": x, "y": x**2 + rng.normal(size=90), "site": np.tile(list("abc"), 30)}
    columns |= {"count": rng.poisson(rng.gamma(0.6, np.exp(2 + x / 3))), "yes": x + rng.logistic(size=90) > 0}
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def sweep(table):
    return wm.compare("y ~ poly(x, 1..4)", table, goal="identify")


def line(figure, label):
    (found,) = [each for each in figure.axes[0].lines if each.get_label() == label]
    return np.asarray(found.get_xdata(), float), np.asarray(found.get_ydata(), float)


def titles(result):
    return [panel.title for panel in result.panels()]


@pytest.mark.parametrize("name", ONE_PANEL)
def test_a_figure_draws_on_a_given_axis_and_leaves_settings_alone(sweep, name):
    before, figure = dict(mpl.rcParams.copy()), Figure()
    mine, other = figure.subplots(2)
    assert getattr(sweep.plot, name)(ax=mine) is figure
    assert mine.has_data()
    assert not other.has_data()
    assert dict(mpl.rcParams.copy()) == before


def test_the_comparison_shows_both_errors(sweep):
    own, paired = sweep.plot.comparison(["y ~ poly(x, 1)"]).axes[0].collections
    gap, dse, se = sweep.table.loc["y ~ poly(x, 1)", ["elpd_diff", "dse", "se"]]
    assert own.get_segments()[0][:, 0] == pytest.approx([gap - 2 * se, gap + 2 * se])
    assert paired.get_segments()[0][:, 0] == pytest.approx([gap - 2 * dse, gap + 2 * dse])


def test_training_error_and_curves_are_those_of_least_squares(sweep, table):
    degrees, errors = line(sweep.plot.errors(), "Training")
    fits = [np.polyfit(table["x"], table["y"], degree, full=True) for degree in range(1, 5)]
    assert degrees.tolist() == [1, 2, 3, 4]
    assert errors == pytest.approx([fit[1][0] / 90 for fit in fits])
    x, curve = line(sweep.plot.curves(), "y ~ poly(x, 2)")
    assert curve == pytest.approx(np.polyval(fits[1][0], x), abs=0.03)


@pytest.mark.parametrize("basis", ["loo", "cv_mse"])
def test_the_better_model_wins_upwards(table, basis):
    result = wm.compare({"line": "y ~ x", "bend": "y ~ poly(x, 2)"}, table, basis=basis)
    wins, losses = (part.get_offsets() for part in result.plot.differences(against="x").axes[0].collections)
    gap = (
        -result.table.loc["line", "elpd_diff"]
        if basis == "loo"
        else 90 * result.table.loc["line", "mse_diff"]
    )
    assert wins[:, 1].sum() + losses[:, 1].sum() == pytest.approx(gap)
    assert sorted([*wins[:, 0], *losses[:, 0]]) == sorted(table["x"])


@pytest.mark.parametrize(
    ("formula", "priors", "parameter", "peer"),
    [
        ("y ~ x", {"x": "laplace(1, 2)"}, "x", stats.laplace(1, 2)),
        ("y ~ x", {"sigma": "gamma(3, 2)"}, "sigma", stats.gamma(3, scale=0.5)),
        ("yes ~ 1", {"intercept": "beta(4, 8)"}, "probability", stats.beta(4, 8)),
    ],
)
def test_the_prior_is_drawn_as_it_was_stated(table, formula, priors, parameter, peer):
    result = wm.compare(wm.Model(formula, priors=priors, draws=400), table, cv=2)
    values, density = line(result.plot.prior_posterior(parameters=parameter), "prior")
    assert density == pytest.approx(peer.pdf(values))
    assert "Prior and posterior" in titles(result)


def test_a_hopeless_model_does_not_squeeze_the_others(table):
    counts = table.assign(count=20 * table["count"])
    result = wm.compare(["count ~ 1", "count ~ x"], counts, family=["poisson", "negbinomial"], cv=2)
    ax = result.plot.comparison().axes[0]
    ax.autoscale_view()
    error = result.table.loc[result.verdict.best, "se"]
    ends = (ax.transData + ax.transAxes.inverted()).transform([(-2 * error, 0), (2 * error, 0)])
    assert result.table["elpd_diff"].min() < -200 * error
    assert np.ptp(ends[:, 0]) > 0.2
    assert {"Counts beside simulated data: a model that fails", "Traces"} <= set(titles(result))


def test_panels_suit_the_analysis(sweep, table):
    assert {"Probability of each model", "AIC, BIC and elpd", "Fitted curves"} <= set(titles(sweep))
    several = titles(wm.compare(["y ~ x", "y ~ poly(x, 2) + site"], table))
    assert "Held-out predictions against the data" in several
    assert not {"Fitted curves", "AIC, BIC and elpd", "Traces", "Probability of each model"} & set(several)
    binary = titles(wm.compare("yes ~ x", table))
    assert "Calibration, on held-out rows" in binary
    assert not {"Where a model wins", "Test statistics"} & set(binary)


def test_no_text_leaves_a_figure(table):
    names = [f"{'a long name ' * 8}{end}" for end in ("$x_$", "two", "three")]
    models = dict(zip(names, ["y ~ x + site", "y ~ poly(x, 2)", "y ~ poly(x, 3)"], strict=True))
    plot = wm.compare(models, table, goal="identify").plot
    figures = [getattr(plot, name)() for name in ("comparison", "probabilities", "sensitivity", "curves")]
    for figure in [*figures, plot.differences(against="site"), plot.trace()]:
        figure.draw_without_rendering()
        drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
        assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) > -0.01


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda plot: plot.probabilities(), "identify"),
        (lambda plot: plot.sensitivity(), "identify"),
        (lambda plot: plot.errors(), "sweep"),
        (lambda plot: plot.differences(), "two models"),
        (lambda plot: plot.curves("site"), "Choose x from x"),
        (lambda plot: plot.trace(parameters="sigm"), "Did you mean 'sigma'"),
        (lambda plot: plot.pit("other"), "no model 'other'"),
    ],
)
def test_a_figure_that_does_not_apply_says_why(table, draw, words):
    with pytest.raises(wm.InputError, match=words):
        draw(wm.compare("y ~ x + site", table).plot)


def test_the_report_opens_in_a_browser(table, tmp_path, browser):
    name = "<b>line</b> $x_$"
    result = wm.compare({name: "y ~ x", "bend": wm.Model("y ~ poly(x, 2)", "student", draws=1000)}, table)
    result.report(path := tmp_path / "report.html")
    assert browser.check_report(path) >= 5
    text = browser.evaluate("document.body.innerText")
    expected = [
        name,
        "Parameters of bend",
        "rhat",
        "elpd_waic",
        "family: normal",
        "Sampler: Metropolis",
        "fingerprint",
    ]
    assert [words for words in expected if words not in text] == []
    assert path.stat().st_size < 3e6
