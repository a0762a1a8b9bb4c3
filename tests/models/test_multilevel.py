"""Group terms against closed forms, brute force and peers."""

import numpy as np
import pandas as pd
import pytest
from group_truth import LOG_DENSITIES, Exact, priors, simulate
from scipy import optimize, stats

import whichmodel as wm
from whichmodel.core.folds import Split


@pytest.fixture(scope="module")
def school():
    """Classes in schools, crossed with raters."""
    rng, rows = np.random.default_rng(0), np.arange(120)
    table = pd.DataFrame({"class": rows // 4, "school": rows // 20, "rater": rng.integers(8, size=120)})
    x, effects = rng.normal(size=120), rng.normal(size=(4, 30))
    eta = sum(0.7 * own[table[name]] for own, name in zip(effects, table, strict=False))
    eta = eta + (0.5 + 0.6 * effects[3][table["class"]]) * x
    counts = rng.poisson(rng.gamma(4, np.exp(eta / 2 + 1) / 4))
    return table.assign(x=x, y=rng.normal(eta), count=counts, won=rng.logistic(size=120) < eta)


def indicators(table, column, slope=1):
    return pd.get_dummies(table[column]).to_numpy(float) * np.reshape(slope, (-1, 1))


def log_lik(fit):
    return fit.maximum_likelihood.maximum().log_lik


def held_out(fit, tests):
    splits = [Split(np.atleast_1d(test), len(fit.target)) for test in tests]
    return np.concatenate([fold.log_density() for fold in fit.refits.predict(splits)])


def test_slopes_have_the_maximum_that_statsmodels_finds(school):
    import statsmodels.formula.api as smf

    peer = smf.mixedlm("y ~ x", school, groups="class", re_formula="~x").fit(reml=False)
    fit = wm.Model("y ~ x + (x|class)").fit(school)
    assert log_lik(fit) == pytest.approx(peer.llf, abs=1e-4)
    assert fit.maximum_likelihood.n_params == 6
    sds = np.sqrt(np.diag(peer.cov_re))
    right = [*sds, peer.cov_re.iloc[0, 1] / sds.prod(), np.sqrt(peer.scale)]
    np.testing.assert_allclose(fit.variances()["maximum_likelihood"], right, atol=5e-3)


def test_nested_and_crossed_terms_maximise_a_multivariate_normal(school):
    blocks = [indicators(school, name) for name in ("class", "school", "rater")]
    patterns = [z @ z.T for z in (*blocks, indicators(school, "class", school.x), np.eye(120))]

    def deviance(point):
        covariance = np.tensordot(point[2:] ** 2, patterns, 1)
        residuals = school.y.to_numpy() - point[0] - point[1] * school.x.to_numpy()
        return (
            residuals @ np.linalg.solve(covariance, residuals) + np.linalg.slogdet(2 * np.pi * covariance)[1]
        )

    fit = wm.Model("y ~ x + (1|school/class) + (1|rater) + (0 + x|class)").fit(school)
    assert log_lik(fit) == pytest.approx(-optimize.minimize(deviance, np.full(7, 0.7)).fun / 2, abs=1e-4)
    assert fit.maximum_likelihood.n_params == 7


@pytest.mark.parametrize(("response", "family"), [("count", "negbinomial"), ("won", "bernoulli(probit)")])
def test_two_terms_have_laplaces_likelihood(school, response, family):
    y, density = school[response].to_numpy(float), LOG_DENSITIES[family]

    def laplace(point):
        z = np.hstack([point[2] * indicators(school, "school"), point[3] * indicators(school, "rater")])
        effects, extras, step = np.zeros(z.shape[1]), np.exp(point[4:]), np.array([[-1e-3], [0], [1e-3]])
        for _ in range(12):
            low, at, high = density(
                y, point[0] + point[1] * school.x.to_numpy() + z @ effects + step, *extras
            )
            curvature = np.eye(len(effects)) + z.T * (2 * at - low - high) / 1e-6 @ z
            effects += np.linalg.solve(curvature, z.T @ (high - low) / 2e-3 - effects)
        return at.sum() - effects @ effects / 2 - np.linalg.slogdet(curvature)[1] / 2

    start = np.full(4 + (family == "negbinomial"), 0.5)
    right = -optimize.minimize(lambda point: -laplace(point), start, options={"eps": 1e-4, "gtol": 0.01}).fun
    fit = wm.Model(f"{response} ~ x + (1|school) + (1|rater)", family).fit(school)
    assert log_lik(fit) == pytest.approx(right, abs=2e-3)


@pytest.mark.parametrize(
    ("family", "made_by", "groups", "size", "sd"),
    [
        ("normal", "normal", 8, 4, 1),
        ("student", "student", 10, 5, 1.5),
        ("gamma", "gamma", 12, 4, 1),
        ("bernoulli", "bernoulli", 40, 3, 4),
        ("bernoulli(probit)", "bernoulli(probit)", 25, 4, 2),
        ("poisson", "poisson", 40, 1, 1),
        ("poisson", "negbinomial", 15, 3, 0.7),
        ("negbinomial", "negbinomial", 12, 4, 1),
    ],
)
def test_every_route_matches_quadrature(family, made_by, groups, size, sd):
    table = simulate(made_by, groups, size, sd, seed=3, intercept=1.0)
    exact = Exact(table, family, nodes=81)
    right, fit = exact.posterior(1024), wm.Model("y ~ x + (1|g)", family, priors(family)).fit(table)
    assert log_lik(fit) == pytest.approx(exact.maximum(), abs=0.02)
    assert wm.evidence(fit).log_evidence == pytest.approx(right["evidence"], abs=0.15)
    loo = wm.loo(fit)
    assert loo.elpd == pytest.approx(right["loo"].sum(), abs=0.5)
    np.testing.assert_allclose(loo.pointwise, right["loo"], atol=0.2)
    new_groups = held_out(fit, np.arange(len(table)).reshape(groups, size)[:8])
    assert new_groups.sum() == pytest.approx(right["new group"][: 8 * size].sum(), abs=0.3)
    quantiles = np.quantile(
        np.exp(right["points"][:, 2]), [0.5, 0.025, 0.975], weights=right["weights"], method="inverted_cdf"
    )
    np.testing.assert_allclose(fit.variances().iloc[0, :3], quantiles, atol=0.1 * quantiles[2])


def test_correlated_slopes_match_quadrature():
    table = simulate("bernoulli", 20, 5, 2, slope_sd=1.5)
    right = Exact(table, "bernoulli", slopes=True, nodes=15).posterior(512)
    fit = wm.Model("y ~ x + (x|g)", priors=priors("bernoulli")).fit(table)
    assert wm.loo(fit).elpd == pytest.approx(right["loo"].sum(), abs=0.4)
    assert wm.evidence(fit).log_evidence == pytest.approx(right["evidence"], abs=0.2)
    assert held_out(fit, np.arange(25).reshape(5, 5)).sum() == pytest.approx(
        right["new group"][:25].sum(), abs=0.2
    )


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("y ~ x + (x|class) + (1|rater)", None),
        ("count ~ s(x) + (1|school/class)", "poisson"),
        ("won ~ (1|class) + (1|rater)", None),
    ],
)
def test_loo_matches_a_refit_without_each_row(school, formula, family):
    fit, rows = wm.Model(formula, family).fit(school), np.arange(0, 120, 5)
    loo, refitted = wm.loo(fit).pointwise[rows], held_out(fit, rows)
    np.testing.assert_allclose(loo, refitted, atol=0.05, rtol=0.04)
    assert loo.sum() == pytest.approx(refitted.sum(), abs=0.3)


@pytest.mark.parametrize("family", ["normal", "student"])
def test_a_wild_row_is_refitted(family):
    table = simulate("normal", 10, 6, 1).assign(y=lambda rows: rows.y + 40 * (rows.index == 0))
    model, others = wm.Model("y ~ x + (1|g)", family, priors(family)), table[1:]
    right = wm.evidence(model.fit(table)).log_evidence - wm.evidence(model.fit(others)).log_evidence
    assert wm.loo(model.fit(table)).pointwise[0] == pytest.approx(right, abs=0.2)


@pytest.mark.slow
def test_crossed_counts_match_nuts(school):
    import jax
    import numpyro
    from numpyro import distributions as dist
    from scipy.special import logsumexp

    def model(trained):
        eta = (
            numpyro.sample("intercept", dist.Normal(0, 3))
            + numpyro.sample("slope", dist.Normal(0, 2)) * school.x.to_numpy()
        )
        for name, count in ("school", 6), ("rater", 8):
            effects = numpyro.sample(name, dist.Normal(0, 1).expand([count]))
            eta += numpyro.sample(f"sd {name}", dist.HalfNormal(3)) * effects[school[name].to_numpy()]
        phi = numpyro.sample("phi", dist.Gamma(2, 0.4))
        scores = numpyro.deterministic(
            "scores", dist.NegativeBinomial2(jax.numpy.exp(eta), phi).log_prob(school["count"].to_numpy())
        )
        numpyro.factor("rows", jax.numpy.where(trained, scores, 0).sum())

    sampler = numpyro.infer.MCMC(
        numpyro.infer.NUTS(model, target_accept_prob=0.85),
        num_warmup=300,
        num_samples=3000,
        progress_bar=False,
        jit_model_args=True,
    )

    def draws(trained):
        sampler.run(jax.random.key(0), trained)
        return {name: np.asarray(values, float) for name, values in sampler.get_samples().items()}

    fit = wm.Model("count ~ x + (1|school) + (1|rater)", "negbinomial", priors("negbinomial")).fit(school)
    whole = draws(np.ones(120, bool))
    assert wm.loo(fit).elpd == pytest.approx(wm.loo(whole["scores"]).elpd, abs=0.6)
    right = np.quantile(whole["sd rater"], [0.5, 0.025, 0.975])
    np.testing.assert_allclose(fit.variances().loc["sd(1|rater)"][:3], right, atol=0.1 * right[2])
    effects, ours = (
        whole["sd rater"][:, None] * whole["rater"],
        fit.group_effects().query("factor == 'rater'"),
    )
    np.testing.assert_allclose(ours[["estimate", "sd"]].T, [effects.mean(0), effects.std(0)], atol=0.03)
    new = (school["school"] == 0).to_numpy()
    right = logsumexp(draws(~new)["scores"][:, new], axis=0) - np.log(3000)
    assert held_out(fit, [np.flatnonzero(new)]).sum() == pytest.approx(right.sum(), abs=0.5)


@pytest.mark.parametrize("prior", ["laplace(0, 0.3)", "student(3, 0, 0.2)"])
def test_a_shrinking_prior_has_its_evidence(prior):
    """With the variances all but known, the evidence is an integral over the slope alone."""
    table = simulate("normal", 6, 4, 1)
    known = {"intercept": "normal(0, 3)", "sd": "normal(1, 0.001)", "sigma": "normal(1, 0.001)"}
    noise = stats.multivariate_normal(cov=9 + np.eye(24) + indicators(table, "g") @ indicators(table, "g").T)
    slopes, slope = (
        np.linspace(-4, 4, 4001),
        stats.laplace(0, 0.3) if "laplace" in prior else stats.t(3, 0, 0.2),
    )
    right = np.trapezoid(
        slope.pdf(slopes) * noise.pdf(table.y.to_numpy() - np.outer(slopes, table.x)), slopes
    )
    fit = wm.Model("y ~ x + (1|g)", priors=known | {"x": prior}).fit(table)
    assert wm.evidence(fit).log_evidence == pytest.approx(np.log(right), abs=0.02)
    assert wm.point_null(fit, "x").log_bf01 == pytest.approx(noise.logpdf(table.y) - np.log(right), abs=0.03)


def test_units_origins_labels_and_order_change_nothing(school):
    def scores(formula, table, jacobian=0.0):
        fit = wm.Model(formula).fit(table)
        return np.array([log_lik(fit), wm.loo(fit).elpd, wm.evidence(fit).log_evidence]) + jacobian

    right = scores("y ~ x + (x|class) + (1|rater)", school)
    moved = school.assign(
        x=2e9 + 1e4 * school.x, y=1e-3 * school.y - 7, rater="r" + (9 - school.rater).astype(str)
    )
    found = scores("y ~ (1|rater) + (1 + x | factor(class)) + x", moved[::-1], 120 * np.log(1e-3))
    np.testing.assert_allclose(found, right, atol=0.01)


def test_a_fold_never_learns_from_its_test_rows(school):
    test = np.flatnonzero(school["school"] == 2)
    spoiled = school.assign(y=school.y + 30 * (school["school"] == 2) * (school.index != test[0]))
    clean, other = (held_out(wm.Model("y ~ x + (1|school)").fit(each), [test]) for each in (school, spoiled))
    assert other[0] == pytest.approx(clean[0], abs=0.01)


def test_a_rounded_normal_meets_counts_by_its_probabilities():
    table = simulate("poisson", 10, 5, 0.4, intercept=2.0)
    result = wm.compare("y ~ x + (1|g)", table, family=["normal", "poisson"])
    mean, sd, sigma = table.y.mean(), *result.fits["normal"].variances()["maximum_likelihood"]
    density = wm.compare("y ~ x + (1|g)", table, family="normal").table.iloc[0]
    assert sigma > 1.5 and mean > sd > 0  # So a unit is narrow, and its probability near the density.
    for key in ("log_lik", "elpd_loo", "elpd_cv"):
        assert result.table.loc["normal", key] == pytest.approx(density[key], abs=0.3)
    halved = table.assign(y=table.y // 12)
    coarse = wm.compare("y ~ x + (1|g)", halved, family=["normal", "poisson"])
    assert coarse.pointwise["normal"].max() < 0
