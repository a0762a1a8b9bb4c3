"""Predictions by quadrature, against closed forms and against the draws that they replace."""

import numpy as np
import pandas as pd
import pytest
from response_tables import CASES, table_of
from scipy import optimize, stats

import whichmodel as wm
from whichmodel.numerics.warps import from_student, skewed, to_student
from whichmodel.prediction.summaries import Amounts, Chances, averaged

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NEW = pd.DataFrame({"x": [-2.0, -0.5, 0.3, 2.5]})


def line(rows, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, rows))
    return pd.DataFrame({"x": x, "y": 1 + 2 * x + noise})


def students(table, x):
    """Those of the mean and of a new response, under a flat prior."""
    design, at = np.vander(table["x"], 2), np.vander(x, 2)
    coefficients, (squares,) = np.linalg.lstsq(design, table["y"])[:2]
    df, leverage = len(table) - 2, np.vecdot(at @ np.linalg.inv(design.T @ design), at)
    return [stats.t(df, at @ coefficients, np.sqrt(squares / df * (own + leverage))) for own in (0, 1)]


@pytest.mark.parametrize(("rows", "level"), [(15, 0.95), (15, 0.5), (40, 0.99), (2000, 0.9)])
def test_a_line_has_students_intervals(rows, level):
    table = line(rows)
    found = wm.Model("y ~ x", draws=40_000).fit(table).predict(NEW, level)
    for prefix, right in zip(("mean_", ""), students(table, NEW["x"]), strict=True):
        low, high = right.interval(level)
        assert (
            (found[[f"{prefix}low", f"{prefix}high"]] - np.c_[low, high]).abs().max(axis=1)
            < 0.025 * (high - low)
        ).all()


def test_an_average_has_the_quantiles_of_the_mixture():
    table = line(60).assign(z=lambda own: own["x"] + np.random.default_rng(1).normal(size=60))
    models = {name: wm.Model(f"y ~ {name}", draws=40_000) for name in "xz"}
    found = wm.compare(models, table).predict({"x": [1.0], "z": [-1.0]}, {"x": 0.7, "z": 0.3}).iloc[0]
    parts = students(table, [1.0]), students(table.assign(x=table["z"]), [-1.0])
    for column, which, level in [
        ("mean_low", 0, 0.025),
        ("mean_high", 0, 0.975),
        ("low", 1, 0.025),
        ("median", 1, 0.5),
    ]:

        def gap(y, which=which, level=level):
            return 0.7 * parts[0][which].cdf(y)[0] + 0.3 * parts[1][which].cdf(y)[0] - level

        assert found[column] == pytest.approx(optimize.brentq(gap, -20, 20), abs=0.06)


def both_ways(fit, new):
    weights = {fit.new_rows: 1.0}
    classes, times = fit.target.classes, [20.0] * fit.target.survival
    kind, mixture = (
        Chances(weights, classes) if classes else Amounts(weights, 0.9, times),
        averaged(weights, new),
    )
    ((part, _),) = mixture.integrated()
    with np.errstate(all="ignore"):
        assert not part.is_rough().any()
        integrated = kind.integrated([part], np.ones(1))
    drawn = np.mean([kind.drawn(mixture, np.random.default_rng(seed)) for seed in range(4)], axis=0)
    return integrated, drawn


def assert_alike(integrated, drawn, step=0.0):
    """Within a small share of each interval, or one `step` of a count."""
    of_mean, of_response = drawn[:, [5]] - drawn[:, [4]], drawn[:, [3]] - drawn[:, [2]]
    errors = np.abs(integrated - drawn)
    assert (errors[:, [0]] < 0.02 * of_mean).all()
    assert (errors[:, 4:6] < 0.07 * of_mean).all()
    assert (errors[:, 1:4] <= np.maximum(0.04 * of_response, step)).all()
    assert (errors[:, 6:] < 0.005).all()


@pytest.mark.parametrize(
    "case",
    [
        "ordinal",
        "categorical",
        "weibull",
        "lognormal times",
        "bounded",
        "hurdle_gamma",
        "zi_poisson",
        "betabinomial",
        "beta",
    ],
)
def test_each_kind_of_response_agrees_with_its_draws(case):
    left, family, _ = CASES[case]
    fit = wm.Model(f"{left} ~ x", family).fit(table_of(case))
    integrated, drawn = both_ways(fit, NEW.assign(y=3) if "cbind" in left else NEW)
    if fit.target.classes:
        np.testing.assert_allclose(integrated, drawn, atol=0.005)
    else:
        assert_alike(integrated, drawn, step=float(fit.family.discrete))


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("y ~ x + (x|a)", None),
        ("y ~ x + (1|a/b)", None),
        ("y ~ s(x) + (1|a) + (1|b)", None),
        ("k ~ x + (1|a)", "poisson"),
    ],
)
def test_known_and_new_groups_agree_with_their_draws(formula, family):
    rng = np.random.default_rng(4)
    a, b, x = rng.integers(25, size=400), rng.integers(12, size=400), rng.normal(size=400)
    eta = (
        0.5 * x
        + 0.5 * rng.normal(size=25)[a]
        + 0.4 * rng.normal(size=12)[b]
        + 0.3 * rng.normal(size=25)[a] * x
    )
    table = pd.DataFrame(
        {"x": x, "a": a, "b": b, "y": rng.normal(eta, 0.5), "k": rng.poisson(np.exp(1 + eta))}
    )
    new = pd.concat([table[:3], table[:2].assign(a=99), table[:1].assign(b=99)])
    assert_alike(*both_ways(wm.Model(formula, family).fit(table), new), step=float(family is not None))


def test_a_row_does_not_depend_on_the_others():
    table = line(80).assign(y=lambda own: np.exp(own["y"] / 3))
    result, new = wm.compare(["y ~ x", "log(y) ~ x"], table), line(50, seed=1)
    weights = dict.fromkeys(result.fits, 1)
    some = new.sample(7, random_state=0)
    pd.testing.assert_frame_equal(
        result.predict(some, weights), result.predict(new, weights).loc[some.index], rtol=1e-6
    )


def test_a_tiny_table_is_left_to_the_draws():
    table = line(5)
    fit = wm.Model("y ~ x", draws=40_000).fit(table)
    assert fit.new_rows.predict(NEW).integrated()[0][0].is_rough().all()
    low, high = students(table, NEW["x"])[1].interval(0.8)
    np.testing.assert_allclose(fit.predict(NEW, 0.8).eval("high - low"), high - low, rtol=0.08)


@pytest.mark.parametrize("skew", [-2.0, -0.3, 0.0, 1.0])
def test_the_warp_has_the_moments_that_it_is_given(skew):
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    values = skewed(nodes, np.array([skew]))
    moments = [np.average(values**power, weights=weights) for power in (1, 2, 3)]
    assert moments == pytest.approx([0, 1, skew], abs=1e-6)


@pytest.mark.parametrize("df", [5.0, 30.0])
def test_students_scores_become_normal_ones(df):
    levels = np.array([0.005, 0.1, 0.6, 0.975])
    t, z = stats.t.ppf(levels, df), stats.norm.ppf(levels)
    assert from_student(t, np.array(df)) == pytest.approx(z, rel=0.01)
    assert to_student(z, np.array(df)) == pytest.approx(t, rel=0.02)
