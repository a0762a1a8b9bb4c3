"""A group's own effects must come from their population, not from its rows."""

import numpy as np
import pytest
from posteriors import Multilevel, tree
from scipy import stats
from scipy.special import expit, logsumexp, softmax

import whichmodel as wm

pytestmark = pytest.mark.slow


def codes(result):
    return {finding.code for finding in result.findings}


def as_pymc(pm, truth, centred):
    groups, (mu, tau, u) = int(truth.g.max()) + 1, truth.draws()
    with pm.Model() as model:
        scale = pm.HalfNormal("tau", 2)
        effects = pm.Normal("u", 0, scale, shape=groups) if centred else scale * pm.Normal("u", shape=groups)
        pm.Normal("y", pm.Normal("mu", 0, 2) + effects[truth.g], 0.5, observed=truth.y)
    return model, tree(mu=mu, tau=tau, u=u if centred else u / tau[:, None])


@pytest.mark.parametrize(("groups", "size", "centred"), [(15, 8, True), (5, 10, False)])
def test_new_groups_are_scored_as_by_refitting(pm, groups, size, centred):
    """One of the five groups is an outlier, whose draws have to be moved as well."""
    truth = Multilevel.simulated(groups, size, seed=1)
    result = wm.compare({"m": as_pymc(pm, truth, centred)}, group=truth.g)
    np.testing.assert_allclose(result.pointwise["m"], truth.new_group_scores(), atol=0.15)
    assert result.verdict.recommended == "m"


def test_an_effect_for_each_row_is_integrated_out_or_else_called_optimistic(pm):
    truth = Multilevel.simulated(60, 1)
    model, fit = as_pymc(pm, truth, centred=True)
    assert wm.loo((model, fit)).elpd == pytest.approx(truth.new_group_scores().sum(), abs=0.3)
    draws = fit["posterior"]
    alone = stats.norm.logpdf(truth.y, (draws["mu"] + draws["u"]).values, 0.5)
    result = wm.compare({"alone": alone, "line": "y ~ 1"}, {"y": truth.y})
    assert result.table.loc["alone", "elpd_loo"] > truth.new_group_scores().sum() + 3
    assert "optimistic_total" in codes(result) and "Without" not in result.verdict.text


def test_binary_groups_with_slopes_and_heavy_tailed_effects(pm):
    """No parameter is shared, so a new group's row has the same chance as before any data."""
    rng, g = np.random.default_rng(0), np.repeat(np.arange(12), 25)
    x, grid = rng.normal(size=300), np.arange(-14, 14, 0.1) + 0.05
    y = (rng.logistic(size=300) < rng.normal(1, 2, 12)[g] + x * rng.normal(0, 1.5, 12)[g]).astype(int)
    a, b = (axis.ravel() for axis in np.meshgrid(grid, grid))
    prior = stats.t.logpdf(a, 5, 1, 2) + stats.norm.logpdf(b, 0, 1.5)
    rows = np.log(expit((2 * y - 1) * (a[:, None] + b[:, None] * x)))
    at = np.array([rng.choice(len(a), 1000, p=softmax(prior + rows[:, g == j].sum(1))) for j in range(12)]).T
    jitter = rng.uniform(-0.05, 0.05, (2, *at.shape))
    with pm.Model() as model:
        eta = pm.StudentT("a", nu=5, mu=1, sigma=2, shape=12)[g] + pm.Normal("b", 0, 1.5, shape=12)[g] * x
        pm.Bernoulli("y", logit_p=eta, observed=y)
    result = wm.compare({"m": (model, tree(a=a[at] + jitter[0], b=b[at] + jitter[1]))}, group=g)
    np.testing.assert_allclose(
        result.pointwise["m"], logsumexp(rows.T + prior, 1) - logsumexp(prior), atol=0.03
    )


def test_nested_effects_go_with_their_outer_group(pm):
    rng, school, room = np.random.default_rng(0), np.arange(72) // 12, np.arange(72) // 4
    design = np.hstack([np.eye(6)[school], np.eye(18)[room]])
    y = design @ rng.normal(size=24) + rng.normal(0, 0.3, 72)
    spread = np.linalg.inv(np.eye(24) + design.T @ design / 0.09)
    draws = rng.multivariate_normal(spread @ design.T @ y / 0.09, spread, 1000)
    with pm.Model() as model:
        means = pm.Normal("room", pm.Normal("school", shape=6)[np.arange(18) // 3], 1)
        pm.Normal("y", means[room], 0.3, observed=y)
    fit = tree(school=draws[:, :6], room=draws[:, np.arange(18) // 3] + draws[:, 6:])
    scores = wm.compare({"m": (model, fit)}, group=school).pointwise["m"]
    np.testing.assert_allclose(scores, stats.norm.logpdf(y, 0, 2.09**0.5), atol=0.06)


def test_effects_that_are_tied_together_are_right_or_unreliable(pm):
    truth, tied = Multilevel.simulated(6, 8), 2.25 * (np.eye(6) + 0.5)
    spread = np.linalg.inv(np.linalg.inv(tied) + 32 * np.eye(6))
    draws = np.random.default_rng(0).multivariate_normal(
        spread @ np.bincount(truth.g, truth.y) * 4, spread, 2000
    )
    with pm.Model() as model:
        pm.Normal("y", pm.MvNormal("u", np.zeros(6), tied)[truth.g], 0.5, observed=truth.y)
    result, means = (
        wm.compare({"m": (model, tree(u=draws))}, group=truth.g),
        np.bincount(truth.g, truth.y) / 8,
    )
    exact = 0
    for j in range(6):
        rest = np.arange(6) != j
        pull = np.linalg.solve(tied[np.ix_(rest, rest)] + np.eye(5) / 32, tied[rest, j])
        sd = np.sqrt(tied[j, j] - pull @ tied[rest, j] + 0.25)
        exact += stats.norm.logpdf(truth.y[truth.g == j], pull @ means[rest], sd).sum()
    assert result.verdict.recommended is None or result.table["elpd_cv"].item() == pytest.approx(exact, abs=2)


@pytest.mark.parametrize("centred", [True, False])
def test_widening_the_priors_does_not_depend_on_the_parameterisation(pm, centred):
    truth = Multilevel.simulated(5, 1)
    widths = wm.compare({"m": as_pymc(pm, truth, centred)}, goal="identify").sensitivity.loc["m"]
    exact = [truth.log_evidence_ratio(width) for width in (0.5, 2)]
    np.testing.assert_allclose(widths[[0.5, 2]] - widths[1], exact, atol=0.15)
