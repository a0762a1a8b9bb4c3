"""What a PyMC model's likelihood really is, and whether its draws and its density bear an evidence."""

import numpy as np
import pytest
from posteriors import tree
from scipy import stats
from scipy.special import logsumexp, softmax

import whichmodel as wm

pytestmark = pytest.mark.slow

rng = np.random.default_rng(0)
Y = rng.normal(1, 1, 30)
CAPPED, GRID = np.minimum(Y, 1.3), np.linspace(-3, 5, 8001)[:, None]


def draws_for(rows):
    """`rows` is the log-likelihood of mu on the grid, whose prior is N(0, 5)."""
    weights = softmax(rows.sum(1) + stats.norm.logpdf(GRID[:, 0], 0, 5))
    return tree(mu=np.random.default_rng(1).choice(GRID[:, 0], 2000, p=weights))


def exact_loo(rows):
    whole = rows.sum(1, keepdims=True) + stats.norm.logpdf(GRID, 0, 5)
    return logsumexp(whole) - logsumexp(whole - rows, axis=0)


@pytest.fixture(scope="module")
def censored(pm):
    with pm.Model() as model:
        pm.Censored("y", pm.Normal.dist(pm.Normal("mu", 0, 5), 1), None, 1.3, observed=CAPPED)
    rows = np.where(CAPPED == 1.3, stats.norm.logsf(1.3, GRID), stats.norm.logpdf(CAPPED, GRID))
    return (model, draws_for(rows)), rows


def test_censored_models_meet_only_each_other(censored):
    pair, rows = censored
    np.testing.assert_allclose(wm.compare({"a": pair, "b": pair}).pointwise["a"], exact_loo(rows), atol=0.03)
    with pytest.raises(wm.InputError, match=rf"a takes {(Y > 1.3).sum()} rows as censored and plain none"):
        wm.compare({"a": pair, "plain": "y ~ 1"}, {"y": CAPPED})


def test_a_truncated_density_meets_a_plain_one(pm):
    y = Y[Y > 0]
    rows = stats.norm.logpdf(y, GRID) - stats.norm.logsf(0, GRID)
    with pm.Model() as model:
        pm.TruncatedNormal("y", pm.Normal("mu", 0, 5), 1, lower=0, observed=y)
    result = wm.compare({"truncated": (model, draws_for(rows)), "plain": "y ~ 1"}, {"y": y})
    np.testing.assert_allclose(result.pointwise["truncated"], exact_loo(rows), atol=0.03)


def test_rows_in_a_potential_are_refused_but_a_prior_in_one_is_not(pm, censored):
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 5)
        pm.Normal("y", mu, 1, observed=Y[Y < 1.3])
        pm.Potential("capped", (Y > 1.3).sum() * pm.logcdf(pm.Normal.dist(-mu, 1), -1.3))
    fit = censored[0][1]
    with pytest.raises(wm.InputError, match="Potential capped looks like part of the likelihood"):
        wm.loo((model, fit))
    named = wm.compare(wm.Posterior(fit, model, var="y"))
    np.testing.assert_allclose(named.pointwise.iloc[:, 0], exact_loo(censored[1])[Y < 1.3], atol=0.03)
    with pm.Model() as model:
        mu, sigma = pm.Flat("mu"), pm.HalfFlat("sigma")
        pm.Potential("jeffreys", -pm.math.log(sigma))
        pm.Normal("y", mu, sigma, observed=Y)
    sds = np.sqrt(30 * Y.var() / rng.chisquare(29, 2000))
    result = wm.compare(
        {"m": (model, tree(mu=rng.normal(Y.mean(), sds / 30**0.5), sigma=sds)), "ours": "y ~ 1"}, {"y": Y}
    )
    assert np.ptp(result.table["elpd_loo"]) < 0.2 and "extra_term" in {f.code for f in result.findings}


@pytest.mark.parametrize("kind", ["total_size", "Minibatch", "pymc.dims"])
def test_scaled_and_unreadable_likelihoods_are_refused_by_name(pm, kind):
    with pm.Model(coords={"row": range(30)}) as model:
        if kind == "pymc.dims":
            dims = pytest.importorskip("pymc.dims")
            dims.Normal("y", dims.Normal("mu"), 1, observed=dims.as_xtensor(Y, dims=("row",)), dims="row")
        else:
            y = pm.Minibatch(Y, batch_size=10) if kind == "Minibatch" else Y
            pm.Normal("y", pm.Normal("mu"), 1, observed=y, total_size=100)
    with pytest.raises(wm.InputError, match=kind):
        wm.compare((model, tree(mu=rng.normal(size=400))))


def test_a_density_without_its_constant_gives_no_reliable_evidence(pm):
    ring = np.roll(np.eye(10), 1, 0) + np.roll(np.eye(10), -1, 0)
    with pm.Model() as model:
        pm.Normal("y", pm.CAR("u", np.zeros(10), ring, 0.5, 1.0), 1, observed=Y[:10])
    with pytest.raises(wm.InputError, match="density of u is improper or not normalised"):
        wm.evidence((model, tree(u=rng.normal(size=(400, 10)))))
    with pm.Model() as model:
        pm.CustomDist("y", pm.Normal("mu", 0, 5), logp=lambda y, mu: -((y - mu) ** 2) / 2, observed=Y)
    found = wm.evidence((model, draws_for(stats.norm.logpdf(Y, GRID))))
    assert not found.reliable and "custom code" in repr(found)


def test_mean_field_draws_are_told_from_the_posterior(pm):
    x = np.column_stack([np.ones(30), rng.normal(5, 1, 30)])
    precision = x.T @ x + np.eye(2) / 100
    with pm.Model() as model:
        pm.Normal("y", x @ pm.Normal("b", 0, 10, shape=2), 1, observed=Y)
    mean = np.linalg.solve(precision, x.T @ Y)
    exact = wm.evidence((model, tree(b=rng.multivariate_normal(mean, np.linalg.inv(precision), 2000))))
    truth = stats.multivariate_normal.logpdf(Y, cov=100 * x @ x.T + np.eye(30))
    assert exact.reliable and exact.log_evidence == pytest.approx(truth, abs=0.03)
    pair = model, tree(b=rng.normal(mean, np.diag(precision) ** -0.5, (2000, 2)))
    assert not wm.evidence(pair).reliable and not wm.point_null(pair, "b[1]").reliable
    assert "not from the model's posterior" in wm.compare(pair).verdict.text


@pytest.mark.parametrize("table", [None, {"y": np.exp(Y)}])
def test_a_posterior_of_logs_gets_its_jacobian(pm, table):
    with pm.Model() as model:
        pm.Normal("log_y", pm.Normal("mu", 0, 5), 1, observed=Y)
    rows = stats.norm.logpdf(Y, GRID)
    logs = wm.Posterior(draws_for(rows), model, response="log(y)")
    result = wm.compare({"logs": logs}, table, goal="identify")
    np.testing.assert_allclose(result.pointwise["logs"], exact_loo(rows) - Y, atol=0.03)
    evidence = stats.multivariate_normal.logpdf(Y, cov=25 + np.eye(30)) - Y.sum()
    assert result.table["log_evidence"].item() == pytest.approx(evidence, abs=0.03)
    assert result.check().passed and "jacobian" in {finding.code for finding in result.findings}
    with pytest.raises(wm.InputError, match="different responses"):
        wm.compare({"logs": logs}, {"y": 10**Y})


def test_a_posterior_of_logs_meets_counts_by_the_probability_of_each(pm):
    y = rng.poisson(6, 30) + 1
    rows = stats.norm.logpdf(np.log(y), GRID)
    with pm.Model() as model:
        pm.Normal("log_y", pm.Normal("mu", 0, 5), 1, observed=np.log(y))
    logs = wm.Posterior(draws_for(rows), model, response="log(y)")
    scores = wm.compare({"logs": logs, "counts": wm.Model("y ~ 1", "poisson")}, {"y": y}).pointwise["logs"]
    left_out = stats.norm((np.log(y).sum() - np.log(y)) / 29.04, np.sqrt(1 + 1 / 29.04))
    np.testing.assert_allclose(
        scores, np.log(left_out.cdf(np.log(y + 0.5)) - left_out.cdf(np.log(y - 0.5))), atol=0.03
    )


def test_advice_suits_the_likelihood_that_the_model_has(pm):
    y = np.where(np.arange(200) % 2, 0, rng.poisson(20, 200))
    advice = {}
    for name, extra in {"Poisson": {}, "NegativeBinomial": {"alpha": 50}}.items():
        with pm.Model() as model:
            getattr(pm, name)("y", mu=pm.Exponential("mu", 0.1), observed=y, **extra)
        findings = wm.compare((model, tree(mu=rng.gamma(y.sum(), 1 / 200, 400)))).findings
        (advice[name],) = (finding.remedy for finding in findings if finding.code == "misfit")
    assert "negative binomial" in advice["Poisson"] and "binomial" not in advice["NegativeBinomial"]
