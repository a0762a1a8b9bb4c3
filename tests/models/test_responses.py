"""Fits of ordered, categorical, censored, bounded and zero-heavy responses, against peers."""

import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats
from scipy.special import expit
from simulated import codes, simulated_table
from statsmodels.discrete.truncated_model import HurdleCountModel
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel

import whichmodel as wm

pytestmark = pytest.mark.filterwarnings("error")
ROWS = 200
GLM, LINK = sm.families, sm.families.links


def table_of(family, censored=False, seed=0):
    return simulated_table(family, np.random.default_rng(seed), ROWS, censored)


def maximum(formula, family, table):
    likelihood = wm.Model(formula, family).fit(table).maximum_likelihood
    return likelihood.maximum().log_lik, likelihood.n_params


def by_peer(make, **options):
    with warnings.catch_warnings(action="ignore"):
        fit = make().fit(**{"method": "bfgs", "maxiter": 500, "gtol": 1e-8, "disp": 0} | options)
    return pytest.approx((fit.llf, np.size(fit.params)), abs=1e-4)


def by_search(log_lik, start):
    with warnings.catch_warnings(action="ignore"):
        found = optimize.minimize(lambda p: -log_lik(*p).sum(), start, method="BFGS")
    return pytest.approx((-found.fun, len(start)), abs=1e-4)


def design(table, *columns):
    return np.column_stack([np.ones(len(table)), table[list(columns)]])


def cells(formula, family, table, *keys):
    return wm.compare(formula, table, family=family, goal="identify", cv=2).table.iloc[0][list(keys)].tolist()


@pytest.mark.parametrize(
    ("family", "others", "peer"),
    [
        ("ordinal", "", lambda y, x, z: OrderedModel(y, x[:, 1:], distr="logit")),
        ("ordinal(probit)", "", lambda y, x, z: OrderedModel(y, x[:, 1:], distr="probit")),
        ("ordinal(cloglog)", "", lambda y, x, z: OrderedModel(y, x[:, 1:], distr=stats.gumbel_l)),
        ("categorical", "", lambda y, x, z: sm.MNLogit(pd.factorize(y)[0], x)),
        ("beta", "", lambda y, x, z: BetaModel(y, x)),
        ("beta(cloglog)", "", lambda y, x, z: BetaModel(y, x, link=LINK.CLogLog())),
        ("beta", "; phi ~ z", lambda y, x, z: BetaModel(y, x, exog_precision=z)),
        ("negbinomial1", "", lambda y, x, z: sm.NegativeBinomial(y, x, "nb1")),
        ("zi_poisson", "", lambda y, x, z: sm.ZeroInflatedPoisson(y, x)),
        ("zi_poisson", "; zi ~ z", lambda y, x, z: sm.ZeroInflatedPoisson(y, x, exog_infl=z)),
        ("zi_negbinomial", "", lambda y, x, z: sm.ZeroInflatedNegativeBinomialP(y, x)),
    ],
)
def test_the_maximum_is_statsmodels(family, others, peer):
    formula, table = table_of(family)
    expected = by_peer(lambda: peer(table["y"].to_numpy(), design(table, "x"), design(table, "z")))
    assert maximum(formula + others, family, table) == expected


@pytest.mark.parametrize(
    ("family", "counts"), [("hurdle_poisson", "poisson"), ("hurdle_negbinomial", "negbin")]
)
def test_a_count_hurdle_is_statsmodels(family, counts):
    """Its zeros have another link than ours, which makes no difference for a predictor with two values."""
    table = table_of(family)[1].assign(x=lambda own: 1.0 * (own["x"] > 0))
    with warnings.catch_warnings(action="ignore"):
        fit = HurdleCountModel(table["y"], design(table, "x"), dist=counts).fit(maxiter=500, disp=0)
    assert maximum("y ~ x; zi ~ x", family, table) == pytest.approx((fit.llf, len(fit.params)), abs=1e-4)


@pytest.mark.parametrize(
    ("family", "peer", "link"),
    [
        ("normal(log)", GLM.Gaussian, LINK.Log),
        ("normal(inverse)", GLM.Gaussian, LINK.InversePower),
        ("gamma(inverse)", GLM.Gamma, LINK.InversePower),
        ("gamma(identity)", GLM.Gamma, LINK.Identity),
        ("poisson(identity)", GLM.Poisson, LINK.Identity),
        ("binomial(log)", GLM.Binomial, LINK.Log),
        ("binomial(identity)", GLM.Binomial, LINK.Identity),
        ("binomial(cloglog)", GLM.Binomial, LINK.CLogLog),
        ("bernoulli(cloglog)", GLM.Binomial, LINK.CLogLog),
    ],
)
def test_a_link_is_that_of_a_glm(family, peer, link):
    formula, table = table_of(family)
    y = table[["y", "failures"]] if "failures" in table else table["y"]
    with warnings.catch_warnings(action="ignore"):
        fit = sm.GLM(y, design(table, "x"), peer(link())).fit()
    expected = pytest.approx((fit.llf, 2), abs=1e-4)
    if peer in (GLM.Gaussian, GLM.Gamma):  # statsmodels does not maximise over the dispersion.
        best = optimize.minimize_scalar(lambda s: -fit.family.loglike(y, fit.mu, scale=s), bounds=(0.01, 10))
        expected = pytest.approx((-best.fun, 3), abs=1e-4)
    assert maximum(formula, family, table) == expected


# From the linear predictor and the log of the next parameter.
CONTINUOUS = {
    "normal": lambda eta, s: stats.norm(eta, np.exp(s)),
    "student": lambda eta, s, nu: stats.t(np.exp(nu), eta, np.exp(s)),
    "lognormal": lambda eta, s: stats.lognorm(np.exp(s), scale=np.exp(eta)),
    "gamma": lambda eta, s: stats.gamma(np.exp(s), scale=np.exp(eta - s)),
    "weibull": lambda eta, s: stats.weibull_min(np.exp(s), scale=np.exp(eta)),
    "loglogistic": lambda eta, s: stats.fisk(np.exp(s), scale=np.exp(eta)),
    "beta": lambda eta, s: stats.beta(expit(eta) * np.exp(s), expit(-eta) * np.exp(s)),
}


def censored_log_lik(peer, y, below, above):
    return np.select([below, above], [peer.logcdf(y), peer.logsf(y)], peer.logpdf(y))


@pytest.mark.parametrize("censored", [False, True])
@pytest.mark.parametrize("family", CONTINUOUS)
def test_a_continuous_family_reaches_the_maximum_with_and_without_censoring(family, censored):
    formula, table = table_of(family, censored)
    x, y = table[["x", "y"]].to_numpy().T
    below, above = ((y == edge) & ("lower" in formula) for edge in (y.min(), y.max()))
    above = table["status"].to_numpy() == 0 if "status" in table else above
    assert above.any() == censored

    def log_lik(a, b, *rest):
        return censored_log_lik(CONTINUOUS[family](a + b * x, *rest), y, below, above)

    assert maximum(formula, family, table) == by_search(log_lik, [1, 0.5, 0, *[1] * (family == "student")])


def test_a_betabinomial_reaches_the_maximum():
    formula, table = table_of("betabinomial")
    x, y, z = table[["x", "y", "z"]].to_numpy().T

    def log_lik(a, b, c, d=0):
        return stats.betabinom.logpmf(y, 9, *(expit(s * (a + b * x)) * np.exp(c + d * z) for s in (1, -1)))

    assert maximum(formula, "betabinomial", table) == by_search(log_lik, [0, 0, 1])
    assert maximum(f"{formula}; phi ~ z", "betabinomial", table) == by_search(log_lik, [0, 0, 1, 0])


@pytest.mark.parametrize("plain", ["gamma", "lognormal"])
def test_a_hurdle_of_amounts_is_a_logistic_regression_and_a_model_of_the_rest(plain):
    table = table_of(f"hurdle_{plain}")[1]
    x, y = table.query("y > 0")[["x", "y"]].to_numpy().T
    zeros = sm.Logit(table["y"] == 0, design(table, "z")).fit(disp=0)
    log_lik, count = maximum("y ~ x; zi ~ z", f"hurdle_{plain}", table)
    rest = by_search(lambda a, b, s: CONTINUOUS[plain](a + b * x, s).logpdf(y), [1, 0, 0])
    assert (log_lik - zeros.llf, count - 2) == rest


@pytest.fixture(scope="module")
def uneven():
    rng = np.random.default_rng(3)
    x, z = rng.uniform(-1, 1, (2, ROWS))
    table = pd.DataFrame(
        {"x": x, "z": z, "se": np.exp(z), "g": np.array(list("abc"))[np.digitize(z, [-0.3, 0.3])]}
    )
    return table.assign(y=rng.normal(1 + x, table["se"]))


def test_sigma_takes_a_predictor(uneven):
    x, y, z = uneven[["x", "y", "z"]].to_numpy().T
    expected = by_search(lambda a, b, c, d: stats.norm.logpdf(y, a + b * x, np.exp(c + d * z)), [0, 0, 0, 0])
    assert maximum("y ~ x; sigma ~ z", None, uneven) == expected


def test_an_offset_in_sigma_is_weighted_least_squares(uneven):
    fit = sm.WLS(uneven["y"], design(uneven, "x"), uneven["se"] ** -2).fit()
    assert maximum("y ~ x; sigma ~ offset(log(se))", None, uneven) == pytest.approx((fit.llf, 3))
    known = stats.norm.logpdf(uneven["y"], fit.fittedvalues, uneven["se"]).sum()
    assert maximum("y ~ x; sigma ~ 0 + offset(log(se))", None, uneven) == pytest.approx((known, 2))
    unit = stats.norm.logpdf(sm.OLS(uneven["y"], design(uneven, "x")).fit().resid).sum()
    assert maximum("y ~ x; sigma ~ 0", None, uneven) == pytest.approx((unit, 2))


@pytest.mark.parametrize(("one", "other"), [("; sigma ~ g", "; sigma ~ 0 + g"), ("", "; sigma ~ 1")])
def test_the_spelling_of_a_predictor_for_sigma_changes_nothing(uneven, one, other):
    keys = "n_params", "log_lik", "elpd_loo", "log_evidence"
    expected = cells(f"y ~ x{one}", None, uneven, *keys)
    assert cells(f"y ~ x{other}", None, uneven, *keys) == pytest.approx(expected, abs=0.05)


def test_a_bound_may_be_a_column_and_values_past_it_count_as_at_it(uneven):
    x, y, z = uneven[["x", "y", "z"]].to_numpy().T

    def log_lik(a, b, s):
        return censored_log_lik(stats.norm(a + b * x, np.exp(s)), y.clip(z, 2), y <= z, y >= 2)

    assert maximum("censored(y, lower=z, upper=2) ~ x", None, uneven) == by_search(log_lik, [0, 0, 0])


def test_a_value_at_a_bound_is_censored_whatever_a_transform_rounds_it_to():
    for bound in np.linspace(0.1, 1, 10).round(1):
        table = pd.DataFrame({"y": [bound**2] * 3 + [2, 3, 5], "w": np.exp([bound] * 3 + [2, 3, 5])})
        for inner in ("sqrt(y)", "log(w)"):
            fit = wm.Model(f"censored({inner}, lower={bound}) ~ 1").fit(table)
            assert fit.target.censoring.tolist() == [-1, -1, -1, 0, 0, 0]


def test_every_coding_of_a_status_means_the_same():
    formula, table = table_of("weibull", censored=True)
    event = table["status"] == 1
    table = table.assign(two=event + 1, flag=event, word=np.where(event, "dead", "alive"), lost=1 - event)
    expected = maximum(formula, "weibull", table)
    for status in ("two", "flag", "word == 'dead'", "1 - lost", "event=two == 2"):
        assert maximum(f"Surv(y, {status}) ~ x", None, table) == pytest.approx(expected)
    assert maximum("Surv(y) ~ x", None, table) == pytest.approx(maximum("y ~ x", "weibull", table))


def test_a_normal_model_of_log_times_is_the_lognormal():
    formula, table = table_of("lognormal", censored=True)
    keys = "n_params", "log_lik", "elpd_loo", "log_evidence"
    expected = cells(formula, "lognormal", table, *keys)
    assert cells("Surv(log(y), status) ~ x", "normal", table, *keys) == pytest.approx(expected, abs=0.05)


def test_the_names_and_order_of_unordered_classes_change_nothing():
    formula, table = table_of("categorical")
    keys = "log_lik", "elpd_loo", "log_evidence"
    expected = cells(formula, None, table, *keys)
    for y in (table["y"].map({"a": "z", "b": "k", "c": "m"}), pd.Categorical(table["y"], list("cab"))):
        assert cells(formula, None, table.assign(y=y), *keys) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("family", ["ordinal", "ordinal(probit)"])
def test_reversing_ordered_classes_changes_nothing(family):
    formula, table = table_of(family)
    keys = "log_lik", "elpd_loo", "log_evidence"
    expected = cells(formula, family, table, *keys)
    assert cells("ordered(y, [4, 3, 2, 1]) ~ x", family, table, *keys) == pytest.approx(expected, abs=0.05)


def least_squares(table):
    """A rival of a model of probabilities is scored by probabilities, but still fitted by its density."""
    fit = sm.OLS(table["y"], design(table, "x")).fit()
    return stats.norm(fit.fittedvalues, np.sqrt(fit.ssr / len(table)))


def test_ratings_compare_as_classes_as_counts_and_as_rounded_amounts():
    formula, table = table_of("ordinal")
    families, y = ["ordinal", "categorical", "poisson", "normal"], table["y"]
    result = wm.compare(formula, table, family=families, cv=2)
    found = result.table
    for family in families[:3]:
        assert found.loc[family, "log_lik"] == pytest.approx(maximum(formula, family, table)[0])

    line = least_squares(table)
    assert found.loc["normal", "log_lik"] == pytest.approx(
        np.log(line.cdf(y + 0.5) - line.cdf(y - 0.5)).sum()
    )
    assert codes(result, "normal") >= {"density_to_mass"} and result.verdict.recommended == "ordinal"
    assert (found["elpd_loo"] + found["aic"] / 2).abs().max() < 1.5


def test_a_hurdle_compares_with_a_tobit_and_with_a_normal_that_is_scored_like_one():
    formula, table = table_of("hurdle_gamma")
    x, y = table[["x", "y"]].to_numpy().T
    tobit = by_search(
        lambda a, b, s: censored_log_lik(stats.norm(a + b * x, np.exp(s)), y, y == 0, y < 0), [1, 0, 0]
    )
    floored = pytest.approx((censored_log_lik(least_squares(table), y, y == 0, y < 0).sum(), 3))
    for rival, expected in {"censored(y, lower=0) ~ x": tobit, formula: floored}.items():
        result = wm.compare({"hurdle": wm.Model(formula, "hurdle_gamma"), "rival": rival}, table, cv=2)
        assert tuple(result.table.loc["rival", ["log_lik", "n_params"]]) == expected
        assert result.verdict.recommended == "hurdle"
        assert ("density_to_mass" in codes(result, "rival")) == (rival == formula)


@pytest.mark.parametrize("plain", ["poisson", "negbinomial"])
def test_zero_inflation_where_there_is_none_gives_the_plain_score_and_a_finding(plain):
    formula, table = table_of(plain)
    table = table.drop(table.index[table["y"] == 0][::2])  # Too few zeros put the maximum at zi = 0.
    result = wm.compare(formula, table, family=[plain, f"zi_{plain}"], cv=2)
    found, expected = result.table.loc[f"zi_{plain}"], result.table.loc[plain]
    assert found["log_lik"] == pytest.approx(expected["log_lik"], abs=1e-4)
    assert found["elpd_loo"] == pytest.approx(expected["elpd_loo"], abs=1)
    assert "no_zero_inflation" in codes(result, f"zi_{plain}") and result.verdict.recommended == plain


def test_real_zero_inflation_has_no_such_finding():
    formula, table = table_of("zi_poisson")
    assert "no_zero_inflation" not in codes(wm.Model(formula, "zi_poisson").fit(table))
