"""Group terms and smooths in the newer families, and in their other parameters."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import expit, log_softmax, logsumexp
from simulated import codes, simulated_table

import whichmodel as wm
from whichmodel.models.families import FAMILIES
from whichmodel.models.multilevel.layers import Layers
from whichmodel.numerics.quadrature import normal_nodes

OLDER = ("normal", "student", "lognormal", "gamma", "bernoulli", "binomial", "poisson", "negbinomial")
ROWS, GROUPS = 120, 10


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(3)
    g, (x, z), effects = np.arange(ROWS) % GROUPS, rng.normal(size=(2, ROWS)), rng.normal(0, 0.9, (2, GROUPS))
    eta, other = 0.6 * x + effects[0, g], effects[1, g]
    times, ends = np.exp(eta) * rng.weibull(1.5, ROWS), rng.exponential(4, ROWS)
    odds = np.column_stack([0 * x, eta, other - 0.5 * x])
    return pd.DataFrame(
        {
            "g": g,
            "x": x,
            "z": z,
            "rating": np.digitize(eta + rng.logistic(size=ROWS), [-0.7, 0.8]),
            "choice": np.array(list("abc"))[(odds + rng.gumbel(size=odds.shape)).argmax(1)],
            "time": np.minimum(times, ends),
            "status": times <= ends,
            "count": rng.poisson(np.exp(1 + eta)) * (rng.random(ROWS) > expit(z - 1)),
            "y": eta + np.exp(0.4 * z + 0.6 * other) * rng.normal(size=ROWS),
        }
    )


def ordinal(t, eta, own):
    below = expit(
        np.array([-np.inf, 0, np.exp(own[0]), np.inf])[np.add.outer([0, 1], t.rating.to_numpy())][:, None]
        - eta
    )
    return np.log(below[1] - below[0])


def weibull(t, eta, own):
    law = stats.weibull_min(np.exp(own[0]), scale=np.exp(eta))
    return np.where(t.status, law.logpdf(t.time), law.logsf(t.time))


def inflated(t, eta, own):
    zi, y = expit(own[0] + own[1] * t.z.to_numpy()), t["count"].to_numpy()
    return np.log(zi * (y == 0) + (1 - zi) * stats.poisson.pmf(y, np.exp(eta)) + 1e-300)


def spread(t, eta, own):
    return stats.norm.logpdf(t.y.to_numpy(), eta, np.exp(own[0] + own[1] * t.z.to_numpy()))


def tobit(t, eta, own):
    law = stats.norm(eta, np.exp(own[0]))
    return np.where(t.y <= 0, law.logcdf(0), law.logpdf(t.y))


@pytest.mark.parametrize(
    ("formula", "family", "by_row", "extras"),
    [
        ("rating ~ x + (1|g)", "ordinal", ordinal, 1),
        ("Surv(time, status) ~ x + (1|g)", "weibull", weibull, 1),
        ("count ~ x + (1|g); zi ~ z", "zi_poisson", inflated, 2),
        ("y ~ x + (1|g); sigma ~ z", "normal", spread, 2),
        ("censored(y, lower=0) ~ x + (1|g)", "normal", tobit, 1),
    ],
)
def test_the_maximum_is_that_of_the_integrated_likelihood(table, formula, family, by_row, extras):
    nodes, members = np.linspace(-5, 5, 121)[:, None], np.eye(GROUPS)[table.g]
    log_weights = stats.norm.logpdf(nodes) + np.log(nodes[1] - nodes[0])

    def loss(p):
        with np.errstate(all="ignore"):
            rows = by_row(table, p[0] + p[1] * table.x.to_numpy() + p[2] * nodes, p[3:])
        return -logsumexp(np.fmax(rows, -1e3) @ members + log_weights, axis=0).sum()

    truth = optimize.minimize(loss, [0, 0.5, 0.8] + [0] * extras)
    ours = wm.Model(formula, family).fit(table).maximum_likelihood
    assert ours.n_params == 3 + extras
    assert ours.maximum().log_lik == pytest.approx(-truth.fun, abs=0.005)


def by_laplace(by_row, groups):
    """Of a likelihood of two standard normal effects for each group, by differences."""

    def height(u):
        return np.bincount(groups, by_row(*u[:, groups])) - (u**2).sum(0) / 2

    u, steps = np.zeros((2, GROUPS)), 1e-3 * np.eye(2)[..., None]
    for _ in range(12):
        slope = np.array([height(u + a) - height(u - a) for a in steps]) / 2e-3
        corners = [
            [height(u + a + b) - height(u + a - b) - height(u - a + b) + height(u - a - b) for a in steps]
            for b in steps
        ]
        curvature = -np.moveaxis(corners, -1, 0) / 4e-6
        values, vectors = np.linalg.eigh(curvature)
        step = vectors @ (vectors.mT @ slope.T[..., None] / np.maximum(values, 1)[..., None])
        u += step[..., 0].T.clip(-0.7, 0.7)
    return (height(u) - np.linalg.slogdet(curvature)[1] / 2).sum()


def test_a_group_effect_in_sigma_has_laplaces_likelihood(table):
    x, y = table.x.to_numpy(), table.y.to_numpy()

    def loss(p):
        def by_row(u, v):
            return -(((y - p[0] - p[1] * x - p[2] * u) * np.exp(-p[3] - p[4] * v)) ** 2) / 2 - p[3] - p[4] * v

        return ROWS * np.log(2 * np.pi) / 2 - by_laplace(by_row, table.g.to_numpy())

    truth = optimize.minimize(loss, [0, 0.5, 0.8, 0, 0.4], options={"eps": 1e-4, "gtol": 0.01})
    for scale in (1, 1e8):
        fit = wm.Model("y ~ x + (1|g); sigma ~ (1|g)").fit(table.assign(y=scale * y))
        assert fit.maximum_likelihood.maximum().log_lik + ROWS * np.log(scale) == pytest.approx(
            -truth.fun, abs=0.01
        )
        sds = fit.variances()["maximum_likelihood"]
        assert sds[["sd(1|g)", "sd(sigma: 1|g)"]].tolist() == pytest.approx(
            np.abs(truth.x[[2, 4]]) * [scale, 1], rel=0.03
        )


def test_classes_each_have_an_effect_of_the_group(table):
    x, codes = table.x.to_numpy(), pd.factorize(table.choice, sort=True)[0]

    def loss(p):
        def by_row(u, v):  # The contrasts of three independent effects, each of variance ½.
            odds = [0 * x, p[0] + p[1] * x + p[4] * u, p[2] + p[3] * x + p[4] * (u + 3**0.5 * v) / 2]
            return log_softmax(odds, axis=0)[codes, np.arange(ROWS)]

        return -by_laplace(by_row, table.g.to_numpy())

    truth = optimize.minimize(loss, [0, 0.5, 0, -0.5, 0.8], options={"eps": 1e-4, "gtol": 0.01})
    renamed = table.assign(choice=table.choice.map({"a": "z", "b": "b", "c": "a"}))
    first, second = (wm.compare("choice ~ x + (1|g)", each).table.iloc[0] for each in (table, renamed))
    assert (first.n_params, first.log_lik) == (5, pytest.approx(-truth.fun, abs=0.01))
    assert second[["log_lik", "elpd_loo"]].tolist() == pytest.approx(
        first[["log_lik", "elpd_loo"]].tolist(), abs=0.03
    )


def loo_by_quadrature(fit, draws=300):
    """The groups on a grid and all else by importance sampling, under the fit's own priors."""
    model, posterior = fit.multilevel.model, fit.multilevel.draws
    rows, hyperparameters, size = model.rows, model.hyperparameters, posterior.dense.shape[1]
    known, groups = np.hstack([posterior.dense, posterior.points]), model.layout.terms[0].design.codes
    proposal = stats.multivariate_t(known.mean(0), 1.3 * np.cov(known.T), df=10, seed=1)
    axes = [np.linspace(-4, 4, 21)] * sum(term.width for term in rows.columns.terms)
    grid = np.reshape(np.meshgrid(*axes), (len(axes), -1)).T
    log_weights, members = log_softmax(-(grid**2).sum(1, keepdims=True) / 2), np.eye(GROUPS)[groups]
    with_all, without = [], []
    half = proposal.rvs(draws // 2)
    for point in np.vstack([half, 2 * known.mean(0) - half]):
        fixed, rest = point[:size], point[None, size:]
        pairs = zip(rows.columns.terms, hyperparameters.roots(rest).terms, strict=True)
        eta = (
            rows.offset
            + rows.columns.dense @ fixed
            + grid @ np.hstack([t.loadings @ r[0] for t, r in pairs]).T
        )
        extras = rows.extras.at(rest[:, hyperparameters.first_extra :])
        by_row = np.fmax(rows.observations.log_likelihood(*rows.layers.predictors(eta, extras)), -1e4)
        by_group = by_row @ members + log_weights
        whole = logsumexp(by_group, axis=0)
        with_all.append(
            whole.sum() + hyperparameters.log_prior(rest)[0] - fixed @ fixed / 2 - proposal.logpdf(point)
        )
        without.append(with_all[-1] - whole[groups] + logsumexp(by_group[:, groups] - by_row, axis=0))
    return (logsumexp(with_all) - logsumexp(without, axis=0)).sum()


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("rating ~ x + (1|g)", "ordinal"),
        ("Surv(time, status) ~ x + (1|g)", "weibull"),
        ("count ~ x + (1|g); zi ~ z", "zi_poisson"),
        ("choice ~ x + (1|g)", "categorical"),
        ("y ~ x + (1|g); sigma ~ (1|g)", "normal"),
    ],
)
def test_loo_is_near_that_by_quadrature(table, formula, family):
    fit = wm.Model(formula, family).fit(table)
    assert wm.loo(fit).elpd == pytest.approx(loo_by_quadrature(fit), abs=1.0)


@pytest.mark.parametrize("family", [name for name in FAMILIES if name not in OLDER])
def test_idle_groups_and_bends_cost_little_by_every_route(family):
    formula, table = simulated_table(family, np.random.default_rng(0), 200, censored=family == "weibull")
    table["g"] = np.arange(200) % 10
    larger = formula.replace("~ x", "~ s(x) + (1|g)")
    result = wm.compare([formula, larger], table, family=family, goal="identify", cv=3)
    gain = result.table.loc[larger] - result.table.loc[formula]
    assert gain.n_params == 2
    assert -0.01 < gain.log_lik < 4
    assert np.abs(gain[["elpd_loo", "elpd_waic", "elpd_cv"]]).max() < 7
    assert -9 < gain.log_evidence < 1
    plain, grouped = (
        fit.predict(table.head(5)).select_dtypes(float).iloc[:, 0] for fit in result.fits.values()
    )
    np.testing.assert_allclose(grouped, plain, rtol=0.5)


def test_a_smooth_in_sigma_finds_how_the_spread_bends():
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 400)
    table = {"x": x, "y": np.sin(2 * x) + np.exp(np.cos(x) - 1) * rng.normal(size=400)}
    result = wm.compare(["y ~ s(x)", "y ~ s(x); sigma ~ s(x)"], table)
    assert result.verdict.contenders == ("y ~ s(x); sigma ~ s(x)",)
    curve = result.fits[result.verdict.recommended].smooths().query("term == 'sigma: s(x)'")
    assert set(curve["scale"]) == {"log(sigma)"}
    np.testing.assert_allclose(curve["estimate"], np.cos(curve["x"]) - np.cos(x).mean(), atol=0.35)


def test_known_errors_give_a_random_effects_meta_analysis():
    rng = np.random.default_rng(1)
    se = rng.uniform(0.1, 0.6, 40)
    table = pd.DataFrame({"study": range(40), "se": se, "y": rng.normal(0.3, np.hypot(se, 0.4))})
    truth = optimize.minimize(lambda p: -stats.norm.logpdf(table.y, p[0], np.hypot(se, p[1])).sum(), [0, 1])
    fit = wm.Model("y ~ 1 + (1|study); sigma ~ 0 + offset(log(se))").fit(table)
    assert fit.maximum_likelihood.n_params == 2
    assert fit.maximum_likelihood.maximum().log_lik == pytest.approx(-truth.fun, abs=1e-4)
    assert fit.variances().loc["sd(1|study)", "maximum_likelihood"] == pytest.approx(
        abs(truth.x[1]), rel=0.01
    )


def test_a_new_groups_chances_average_over_its_effect(table):
    fit = wm.Model("rating ~ x + (1|g)", "ordinal").fit(table)
    draws = {name: own.reshape(-1, 1) for name, own in fit.draws.trace().parameters.items()}
    nodes, weights = normal_nodes(31)
    lowest = expit(draws["cut[0|1]"] - draws["x"] - draws["sd(1|g)"] * nodes) @ weights
    assert fit.predict({"x": [1.0], "g": ["new"]})["p[0]"].item() == pytest.approx(lowest.mean(), abs=0.01)


def test_groups_alone_can_explain_the_zeros():
    rng, g = np.random.default_rng(0), np.arange(300) % 15
    table = {"g": g, "y": rng.poisson(np.exp(rng.normal(0, 1.2, 15))[g])}
    plain, grouped = (wm.Model(text, "zi_poisson").fit(table) for text in ("y ~ 1", "y ~ 1 + (1|g)"))
    assert "no_zero_inflation" in codes(grouped) and "no_zero_inflation" not in codes(plain)


@pytest.mark.parametrize("layers", [Layers((0, 1), 1, 1e3), Layers((0, 1, 2), 3)], ids=["sigma", "classes"])
def test_layers_make_up_any_curvature_and_covariance(layers):
    size, directions = len(layers.latent), layers.directions
    matrix = np.random.default_rng(0).normal(size=(size, size))
    matrix += matrix.T
    weights = layers.weights({(i, j): matrix[i, j, None] for i in range(size) for j in range(i, size)})
    np.testing.assert_allclose(directions.T * weights @ directions, matrix)
    np.testing.assert_allclose(
        layers.covariances(np.diag(directions @ matrix @ directions.T))[..., 0], matrix
    )


def test_a_count_among_zeros_does_not_throw_loo():
    rng, g = np.random.default_rng(5), np.arange(45) % 15
    x = rng.normal(size=45)
    y = rng.poisson(np.exp(1 + 0.6 * x + 1.5 * rng.normal(size=15)[g])) * (rng.random(45) > 0.3)
    row = wm.compare("y ~ x + (1|g)", {"x": x, "y": y, "g": g}, family="zi_poisson", cv=45).table.iloc[0]
    assert row.elpd_loo == pytest.approx(row.elpd_cv, abs=2)


def test_a_power_of_the_times_leaves_a_weibull_model_as_it_was(table):
    """Its shape is then 20 times as large, and all its effects are small."""
    pairs = table.assign(g=np.arange(ROWS) // 2, root=table.time**0.05)
    fits = [wm.Model(f"Surv({time}, status) ~ x + (1|g)").fit(pairs) for time in ("time", "root")]
    jacobian = np.log(0.05 * pairs.root / pairs.time)[pairs.status].sum()
    first, second = (fit.maximum_likelihood.maximum().log_lik for fit in fits)
    assert second + jacobian == pytest.approx(first, abs=0.01)
