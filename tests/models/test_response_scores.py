"""LOO and evidence of the newer families, against a large importance sample."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import log_softmax, logsumexp
from simulated import simulated_table

import whichmodel as wm
from whichmodel.models.families import FAMILIES

OLDER = ("normal", "student", "lognormal", "gamma", "bernoulli", "binomial", "poisson", "negbinomial")
CASES = [(name, "", False) for name in FAMILIES if name not in OLDER]
CASES += [(name, "", True) for name in ("normal", "gamma", "weibull", "beta")]
CASES += [("normal", "; sigma ~ z", False), ("beta", "; phi ~ z", False), ("hurdle_gamma", "; zi ~ z", False)]


def loo_by_importance(fit):
    posterior, rng = fit.state.posterior, np.random.default_rng(0)
    centre, spread = posterior.mode, posterior.peak.spreads[0] @ posterior.peak.spreads[0].T
    for count in (2000, 12_000):
        proposal = stats.multivariate_t(centre, 1.2 * spread, df=5, seed=rng)
        points = proposal.rvs(count)
        ratios = posterior.density(points) - proposal.logpdf(points)
        weights = np.exp(ratios - logsumexp(ratios))
        centre, spread = weights @ points, np.cov(points.T, aweights=weights)
    by_row = posterior.coordinates.data.log_likelihood(points[kept := np.isfinite(ratios)])
    return (logsumexp(ratios[kept]) - logsumexp(ratios[kept, None] - by_row, axis=0)).sum()


@pytest.mark.parametrize(("family", "more", "censored"), CASES)
def test_loo_without_draws_is_near_the_truth(family, more, censored):
    formula, table = simulated_table(family, np.random.default_rng(1), 80, censored)
    fit = wm.Model(formula + more, family).fit(table)
    assert wm.loo(fit).elpd == pytest.approx(loo_by_importance(fit), abs=0.6)


def test_loo_holds_where_an_outer_class_has_one_row():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    table = pd.DataFrame({"x": x, "y": rng.poisson(rng.gamma(2, np.exp(0.4 * x) / 2))})
    table.loc[x.argmax(), "y"] = table.y.max() + 1
    fit = wm.Model("y ~ x", "ordinal").fit(table)
    assert wm.loo(fit).elpd == pytest.approx(loo_by_importance(fit), abs=0.8)


def test_classes_in_cells_get_half_a_row_each():
    """Jeffreys' prior is then a Dirichlet, whose LOO has a closed form."""
    counts = np.array([[12, 5, 3], [2, 9, 6]])
    cell, level = np.divmod(np.repeat(np.arange(6), counts.ravel()), 3)
    fit = wm.Model("C(y) ~ C(cell)").fit({"cell": cell, "y": level})
    truth = counts * np.log((counts - 0.5) / (counts.sum(1, keepdims=True) + 0.5))
    assert wm.loo(fit).elpd == pytest.approx(truth.sum(), abs=0.2)


def test_the_evidence_of_classes_under_a_stated_prior():
    _, table = simulated_table("categorical", np.random.default_rng(2), 30)
    odds = np.random.default_rng(0).normal(size=(60_000, 2, 2)) @ np.array([np.ones(30), table.x])
    chances = log_softmax(np.pad(odds, [(0, 0), (1, 0), (0, 0)]), axis=1)
    truth = logsumexp(chances[:, pd.factorize(table.y, sort=True)[0], np.arange(30)].sum(1)) - np.log(60_000)
    priors = {"intercept": "normal(0, 1)", "coef": "normal(0, 1)"}
    found = wm.compare("y ~ x", table, priors=priors, goal="identify").table["log_evidence"].item()
    assert found == pytest.approx(truth, abs=0.08)


@pytest.mark.parametrize(("size", "favoured"), [(0, "y ~ 1"), (0.4, "y ~ 1; sigma ~ g")])
def test_a_bayes_factor_tells_a_real_factor_in_sigma_from_an_idle_one(size, favoured):
    rng, g = np.random.default_rng(0), np.arange(300) % 10
    table = {
        "g": np.array(list("abcdefghij"))[g],
        "y": rng.normal(0, np.exp(size * np.linspace(-1, 1, 10))[g]),
    }
    result = wm.compare(["y ~ 1", "y ~ 1; sigma ~ g"], table, goal="identify")
    assert result.table["probability"][favoured] > 0.9


def test_one_step_folds_of_a_long_table_are_those_of_refits(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(12_000, 4))
    table = pd.DataFrame(x, columns=list("abcd"))
    table["y"] = np.array(list("pqrs"))[(0.3 * x + rng.gumbel(size=x.shape)).argmax(1)]
    quick = wm.compare("y ~ .", table).table["elpd_cv"].item()
    monkeypatch.setattr("whichmodel.models.folds.one_step.OneStepFold.suits", lambda training: False)
    assert quick == pytest.approx(wm.compare("y ~ .", table).table["elpd_cv"].item(), abs=0.1)


@pytest.mark.parametrize("seed", [3, 4])
def test_the_edge_of_a_link_is_no_rows_score(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 4, 200)
    fit = wm.Model("y ~ x", "bernoulli(identity)").fit({"x": x, "y": rng.random(200) < 0.03 + 0.2 * x})
    assert wm.loo(fit).elpd == pytest.approx(loo_by_importance(fit), abs=2)
    assert fit.predict({"x": [-6, 2, 12]})["mean"].isna().tolist() == [True, False, True]


@pytest.mark.parametrize(
    "family", ["normal", "student", "lognormal", "gamma", "weibull", "loglogistic", "beta"]
)
@pytest.mark.parametrize("bounds", ["lower={0}", "upper={1}", "lower={0}, upper={1}"])
def test_the_mean_between_bounds_is_that_of_the_draws(family, bounds):
    _, table = simulated_table(family, np.random.default_rng(0), 200)
    fit = wm.Model(f"censored(y, {bounds.format(*table.y.quantile([0.3, 0.7]))}) ~ x", family).fit(table)
    rows = fit.training.data.take(np.zeros(50_000, int))
    predictors = rows.at(fit.state.regression.estimates.parameters)
    drawn = rows.observations.simulate(np.random.default_rng(1), *predictors)
    assert rows.observations.mean(*predictors)[0] == pytest.approx(drawn.mean(), abs=drawn.std() / 50)


def test_two_levels_of_text_need_an_order_too():
    table = {
        "x": np.arange(40.0),
        "y": ["Low", "High", "Low", "Low"] * 5 + ["High", "High", "Low", "High"] * 5,
    }
    with pytest.raises(wm.InputError, match=r"ordered\(y"):
        wm.Model("y ~ x", "ordinal").fit(table)
    means = wm.Model('ordered(y, ["Low", "High"]) ~ x', "ordinal").fit(table).summary()["mean"]
    assert list(means.index) == ["x", "cut[Low|High]"] and means["x"] > 0


def test_classes_beside_amounts_are_predicted_both_ways_whatever_the_weights():
    formula, table = simulated_table("ordinal", np.random.default_rng(0), 200)
    result = wm.compare(formula, table, family=["ordinal", "normal"])
    by_class, by_amount = (result.predict({"x": [0.0]}, {name: 1}).iloc[0] for name in ("ordinal", "normal"))
    assert by_class.index.equals(by_amount.index)
    assert by_class["mean"] == pytest.approx(by_class.filter(like="p[") @ np.arange(1, 5), abs=0.01)
    means = result.fits["normal"].summary()["mean"]
    law = stats.norm(means["intercept"], means["sigma"])
    assert by_amount["p[2]"] == pytest.approx(law.cdf(2.5) - law.cdf(1.5), abs=0.01)


def test_a_studys_truth_takes_the_family_that_is_named():
    formula, table = simulated_table("ordinal", np.random.default_rng(0), 150)
    study = wm.study(["y ~ 1", formula], formula, data=table, family="ordinal", replicates=3, criteria="aic")
    assert study.truth == formula
