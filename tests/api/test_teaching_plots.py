import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import whichmodel as wm

TRUTH = wm.Polynomial([1, -2, 0.5], noise_mean=2)
LINE, BEND = "y ~ x", "y ~ x + I(x^2)"


@pytest.fixture(scope="module")
def table():
    return TRUTH(60, np.random.default_rng(0))


@pytest.fixture(scope="module")
def sweep(table):
    return wm.compare("y ~ poly(x, 1..3)", table)


@pytest.fixture(scope="module")
def pair(table):
    return wm.compare([LINE, BEND], table)


def line(ax, label):
    (found,) = [each for each in ax.lines if each.get_label() == label]
    return found.get_xydata().T


def legend(figure):
    return [text.get_text() for text in (figure.legends or [figure.axes[0].get_legend()])[0].texts]


def least_squares(table):
    """The coefficients of BEND, and their covariance."""
    design = np.vander(table["x"], 3, increasing=True)
    beta, (squares,), *_ = np.linalg.lstsq(design, table["y"])
    return beta, squares / (len(table) - 3) * np.linalg.inv(design.T @ design)


def test_the_sweep_shows_r2_and_both_errors(sweep, table):
    errors = [np.polyfit(table["x"], table["y"], k, full=True)[1][0] / 60 for k in (1, 2, 3)]
    top, bottom = sweep.plot.sweep().axes
    assert sweep.table.columns[-1] == "train_mse"
    assert sweep.table["train_mse"].tolist() == pytest.approx(errors)
    assert line(top, "R² on the training rows")[1] == pytest.approx(1 - np.array(errors) / np.var(table["y"]))
    assert line(bottom, "Training")[1] == pytest.approx(errors)
    assert (line(bottom, "Held out")[1] > errors).all()


def test_the_training_error_follows_a_stated_prior(table):
    result = wm.compare(wm.Model(LINE, priors={"x": "normal(0, 0.0001)"}), table, cv=2)
    assert result.table["train_mse"].iloc[0] == pytest.approx(np.var(table["y"]), rel=0.01)


@pytest.mark.parametrize("truth", [TRUTH, lambda x: 3 - 2 * x + x**2 / 2])
def test_the_true_curve_is_drawn(pair, truth):
    x, y = line(pair.plot.curves(truth=truth).axes[0], "truth")
    assert y == pytest.approx(3 - 2 * x + x**2 / 2)


def test_contiguous_folds_have_the_error_of_refitting_on_sorted_blocks(sweep, table):
    shuffled, contiguous, losses = sweep.plot.folds(cv=3).axes
    rows = table.sort_values("x").assign(fold=np.arange(60) // 20 + 1)
    assert sorted(map(tuple, contiguous.lines[0].get_xydata())) == list(
        zip(rows["x"], rows["fold"], strict=True)
    )
    for name, ax in (("Shuffled", shuffled), ("Contiguous", contiguous)):
        x, folds = ax.lines[0].get_xydata().T
        y, expected = table["y"].to_numpy(), np.zeros(3)
        for degree in (1, 2, 3):
            for test in (folds == k for k in (1, 2, 3)):
                fitted = np.polyval(np.polyfit(x[~test], y[~test], degree), x[test])
                expected[degree - 1] += ((y[test] - fitted) ** 2).sum() / 60
        assert line(losses, name)[1] == pytest.approx(expected)


@pytest.mark.parametrize("basis", ["waic", "aic", "cv_mse"])
def test_another_basis_is_drawn_as_if_it_had_ranked_the_models(pair, table, basis):
    ranked = wm.compare([LINE, BEND], table, basis=basis).table.loc[LINE]
    gap, dse = ranked["mse_diff" if basis == "cv_mse" else "elpd_diff"], ranked["dse"]
    paired = pair.plot.comparison(LINE, basis=basis).axes[0].collections[1]
    assert paired.get_segments()[0][:, 0] == pytest.approx([gap - 2 * dse, gap + 2 * dse])
    assert gap != pytest.approx(pair.table.loc[LINE, "elpd_diff"])


def test_coefficients_have_the_intervals_of_least_squares(pair, table):
    beta, covariance = least_squares(table)
    slope, square = pair.plot.coefficients().axes
    assert [ax.get_title("left") for ax in (slope, square)] == ["x", "I(x^2)"]
    ends = beta[2] + stats.t(57).ppf([0.025, 0.975]) * covariance[2, 2] ** 0.5
    assert square.lines[1].get_xdata() == pytest.approx(ends)
    assert (len(slope.lines), len(square.lines)) == (5, 3)


def test_degrees_share_an_axis_and_scales_do_not(sweep, table):
    assert [ax.get_title("left") for ax in sweep.plot.coefficients().axes] == [
        f"poly(x, k)[{k}]" for k in (1, 2, 3)
    ]
    mixed = wm.compare([LINE, "log(y) ~ x"], table.assign(y=table["y"] + 5), cv=2).plot.coefficients()
    assert {ax.get_title("left") for ax in mixed.axes} == {"x\nmodel scale: y", "x\nmodel scale: log(y)"}


def test_the_heat_map_colours_correlations_and_writes_covariances(pair, table):
    covariance, figure = least_squares(table)[1], Figure()
    ax = figure.subplots()
    assert pair.plot.covariance(BEND, ax=ax) is figure
    errors = np.sqrt(np.diag(covariance))
    assert np.asarray(ax.collections[0].get_array()) == pytest.approx(covariance / np.outer(errors, errors))
    written = [float(text.get_text().replace("−", "-")) for text in ax.texts[-9:]]
    assert written == pytest.approx(covariance.ravel(), rel=0.05)


def test_orthogonal_columns_have_a_covariance_of_0(sweep):
    cells = sweep.plot.covariance("y ~ poly(x, 2)").axes[0].texts[-9:]
    assert [cell.get_text() != "0" for cell in cells] == np.eye(3, dtype=bool).ravel().tolist()


def test_densities_are_the_predictive_ones():
    y = np.random.default_rng(1).lognormal(0, 0.5, 400)
    ax = wm.compare("y ~ 1", {"y": y}, family=["normal", "lognormal"], cv=2).plot.densities().axes[0]
    logs = np.log(y)
    peers = {
        "normal": stats.norm(y.mean(), y.std()),
        "lognormal": stats.lognorm(logs.std(), 0, np.exp(logs.mean())),
    }
    for name, peer in peers.items():
        at, density = line(ax, name)
        assert density == pytest.approx(peer.pdf(at), abs=0.04)
    heights, edges, _ = ax.patches[0].get_data()
    assert heights * np.diff(edges) == pytest.approx(np.histogram(y, edges)[0] / 400)


def test_counts_get_probabilities():
    y = np.random.default_rng(2).poisson(2, 400)
    ax = wm.compare({"plain": "y ~ 1"}, {"y": y}, family="poisson", cv=2).plot.densities().axes[0]
    at, chances = line(ax, "plain")
    assert chances == pytest.approx(stats.poisson(y.mean()).pmf(at), abs=0.01)
    assert [bar.get_height() for bar in ax.patches] == pytest.approx([(y == k).mean() for k in at])


@pytest.mark.parametrize("name", ["predictive", "statistics", "pit", "pit_ecdf"])
def test_a_check_takes_one_model_or_several(pair, name):
    draw = getattr(pair.plot, name)
    assert {LINE, BEND} <= set(legend(draw([LINE, BEND])))
    assert draw(model=LINE).axes[0].has_data()


def test_each_model_keeps_its_own_line_in_a_shared_check(pair):
    ax = pair.plot.pit_ecdf([LINE, BEND]).axes[0]
    for name in (LINE, BEND):
        at, gap = line(ax, name)
        assert gap == pytest.approx(stats.ecdf(pair.check(name).pit).cdf.evaluate(at) - at)


def test_long_formulas_are_told_by_what_differs(table):
    rows = table.rename(columns={"x": (x := "the_length_of_the_left_flipper_in_mm")})
    stem = f"y ~ {x} + sin({x})"
    result = wm.compare([f"{stem} + I({x}^2)", f"{stem} + cos({x})"], rows, cv=2)
    figure = result.plot.comparison()
    assert {text.get_text()[:7] for text in figure.axes[0].get_yticklabels()} == {"… + I(t", "… + cos"}
    assert stem in " ".join(figure.get_supxlabel().split())
    assert not any(stem in panel.how_to_read for panel in result.panels())


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda plot: plot.comparison(basis="crps"), "Choose loo, .* or waic"),
        (lambda plot: plot.coefficients(parameters="intercep"), "Did you mean 'intercept'"),
        (lambda plot: plot.curves(truth=3), "a function of x"),
        (lambda plot: plot.curves(truth=lambda x: x[:2]), "a mean for each"),
        (lambda plot: plot.folds(cv=1), "from 2 to 20"),
    ],
)
def test_bad_arguments_are_refused(pair, draw, words):
    with pytest.raises(wm.InputError, match=words):
        draw(pair.plot)
