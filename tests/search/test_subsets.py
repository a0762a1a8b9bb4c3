"""The search of a formula's subsets, against fitting every one of them."""

from itertools import combinations
from math import comb, log

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from response_tables import CASES
from scipy.special import softmax

import whichmodel as wm


def table(rows=80, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    data = data.assign(f=rng.choice(list("uvw"), rows), h=rng.choice(list("pq"), rows), g=np.arange(rows) % 8)
    mean = 0.6 * data["a"] + 0.25 * data["b"] + 0.5 * (data["f"] == "u")
    return data.assign(y=mean + rng.normal(size=rows), k=rng.poisson(np.exp(mean)), e=rng.uniform(1, 3, rows))


def subsets(terms, needs=()):
    """Those in which the first of each pair in `needs` never comes without the second."""
    every = (own for size in range(len(terms) + 1) for own in combinations(terms, size))
    return [own for own in every if all(parent in own for child, parent in needs if child in own)]


def brute_force(frame, terms, data, key, needs=(), family=None):
    """Each subset's criterion, from a fit of its own."""
    every = subsets(terms, needs)
    models = {str(own): frame.format(" + ".join(own) or ("0" if "- 1" in frame else "1")) for own in every}
    return dict(zip(every, wm.compare(models, data, family=family, cv=2).table[key], strict=True))


def assert_agrees(found, scores, terms, tolerance=1e-3):
    weights = softmax(-np.array(list(scores.values())) / 2)
    assert scores[tuple(term for term in terms if term in found.terms)] < min(scores.values()) + 1e-6
    assert (found.tried, found.exact) == (len(scores), True)
    expected = [weights @ [term in own for own in scores] for term in terms]
    assert found.importance[terms].tolist() == pytest.approx(expected, abs=tolerance)


BOTH = [("a:f", "a"), ("a:f", "f")]


@pytest.mark.parametrize(
    ("frame", "terms", "needs", "family"),
    [
        ("y ~ {}", ["a", "b", "f", "a:f"], BOTH, None),
        ("y ~ {} - 1", ["a", "f", "h"], (), None),
        ("y ~ {}", ["b", "a:f", "a:h"], (), None),
        ("y ~ {}", ["a", "b", "I(a + b)"], (), None),
        ("log(e) ~ {}", ["poly(a, 2)", "b", "f"], (), None),
        ("y ~ {}; sigma ~ c", ["a", "b", "f"], (), None),
        ("y ~ {}", ["a", "b", "f"], (), "student"),
        ("k ~ {} + offset(log(e))", ["a", "b", "f", "a:f"], BOTH, "poisson"),
        ("k ~ {}", ["a", "b", "I(a + b)"], (), "negbinomial"),
        ("I(y > 0) ~ {}", ["a", "b", "f"], (), "bernoulli(probit)"),
        ("y ~ {}", ["a", "b", "(1|g)"], (), None),
        ("y ~ {}", ["s(a)", "b"], (), None),
    ],
)
def test_the_winner_and_the_importances_are_those_of_fitting_every_subset(frame, terms, needs, family):
    found = wm.search(frame.format(" + ".join(terms)), table(), family=family, basis="aic", cv=2)
    assert_agrees(found, brute_force(frame, terms, table(), "aic", needs, family), terms, 3e-3)


@pytest.mark.parametrize(
    "case", ["ordinal", "categorical", "weibull", "bounded", "zi_poisson", "betabinomial"]
)
def test_so_they_are_for_other_responses(case):
    (left, family, draw), rng, data = CASES[case], np.random.default_rng(1), table(120).drop(columns="y")
    drawn = draw(rng, (0.5 * data["a"] + 0.3 * data["b"]).to_numpy())
    data, terms = data.assign(**drawn if isinstance(drawn, dict) else {"y": drawn}), ["a", "b"]
    found = wm.search(f"{left} ~ a + b", data, family=family, basis="bic", cv=2)
    assert_agrees(found, brute_force(left + " ~ {}", terms, data, "bic", family=family), terms)


def correlated(rows, columns, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    return (
        pd.DataFrame(x).add_prefix("x"),
        x @ (rng.normal(size=columns) * (rng.random(columns) < 0.4)) / 2,
        rng,
    )


@pytest.mark.parametrize("seed", range(2))
def test_bounds_lose_no_winner_of_a_logistic_search(seed):
    data, eta, rng = correlated(150, 6, seed)
    terms, data = list(data), data.assign(y=(eta + rng.logistic(size=150) > 0) * 1)
    scores = {own: smf.logit(f"y ~ {' + '.join(own) or 1}", data).fit(disp=0).aic for own in subsets(terms)}
    assert_agrees(wm.search("y ~ .", data, basis="aic", cv=2), scores, terms)


def test_bounds_reach_past_what_can_be_listed():
    """With orthogonal columns, AIC's best subset is one of those that take the terms by their strength."""
    rng = np.random.default_rng(0)
    x = np.linalg.qr(np.column_stack([np.ones(200), rng.normal(size=(200, 26))]))[0][:, 1:]
    y = x @ (5 * rng.normal(size=26)) + rng.normal(size=200)
    order = np.argsort(-np.abs(y @ x))
    left = ((y - y.mean()) ** 2).sum() - np.append(0, (y @ x[:, order]) ** 2).cumsum()
    size = np.argmin(200 * np.log(left) + 2 * np.arange(27))
    found = wm.search("y ~ .", pd.DataFrame(x).add_prefix("x").assign(y=y), basis="aic", cv=2)
    assert (set(found.terms), found.tried, found.exact) == ({f"x{j}" for j in order[:size]}, 2**26, True)


def test_extended_bic_is_as_documented():
    data, terms = table(), ["a", "b", "c", "d"]
    scores = {}
    for own in subsets(terms):
        fit, k = smf.ols(f"y ~ {' + '.join(own) or 1}", data).fit(), len(own) + 2
        rivals = sum(comb(4, size) for size in range(len(own) + 1))
        scores[own] = -2 * fit.llf + (k * log(80) + 2 * log(rivals)) * 80 / (80 - k - 1)
    found = wm.search("y ~ a + b + c + d", data)
    assert_agrees(found, scores, terms, 1e-9)
    by_size = [min(score for own, score in scores.items() if len(own) == size) for size in range(5)]
    assert found.path["elpd_diff"].tolist() == pytest.approx((min(by_size) - np.array(by_size)) / 2)
    assert found.basis == "ebic"


@pytest.mark.parametrize(("basis", "key"), [("loo", "elpd_loo"), ("cv", "elpd_cv")])
def test_a_held_out_score_pays_for_each_term(basis, key):
    data, terms = table(), ["a", "b", "c"]
    scores = {
        own: -2 * (elpd - len(own) * log(7)) for own, elpd in brute_force("y ~ {}", terms, data, key).items()
    }
    assert_agrees(wm.search("y ~ a + b + c", data, basis=basis, cv=2), scores, terms, 1e-9)


@pytest.mark.parametrize("basis", ["cv_mse", "mae", "waic", "evidence"])
def test_every_basis_finds_a_plain_effect_whatever_its_units(basis):
    data = table().assign(y=lambda own: 1e6 * (own["y"] + 2 * own["a"] - 0.25 * own["b"]))
    found = wm.search("y ~ a + c + d", data, basis=basis, cv=3)
    assert (found.terms, found.basis) == (["a"], basis)


def test_averaged_coefficients_are_burnham_and_andersons():
    data = table()
    fits = [smf.ols(f"y ~ {' + '.join(own) or 1}", data).fit() for own in subsets(["b", "c"])]
    weights = softmax([-fit.aic / 2 for fit in fits])
    slopes, errors = (
        np.array([getattr(fit, name).get("b", 0) for fit in fits]) for name in ("params", "bse")
    )
    mean = weights @ slopes
    found = wm.search("y ~ b + c", data, basis="aic")
    expected = [mean, np.sqrt(weights @ (errors**2 + (slopes - mean) ** 2)), found.importance["b"]]
    assert found.coefficients.loc["b"].tolist() == pytest.approx(expected)


def test_the_coefficients_of_a_sure_glm_are_its_own():
    data = table(300)
    found, fit = wm.search("k ~ a", data, family="poisson", cv=2), smf.poisson("k ~ a", data).fit(disp=0)
    assert found.coefficients[["estimate", "se"]].to_numpy() == pytest.approx(
        np.c_[fit.params, fit.bse], rel=1e-3
    )


def test_a_kept_interaction_keeps_its_main_effects_and_need_not_be_in_the_formula():
    found = wm.search("y ~ a + b", table(), keep="c:d + c + d")
    assert {"c", "d", "c:d"} <= set(found.terms)
    assert (found.tried, found.importance["c:d"]) == (4, 1)
    assert wm.search("y ~ a + c * d", table(), keep="d:c").tried == 2


def test_a_slope_that_varies_keeps_its_average():
    assert wm.search("y ~ a + (a|g)", table(), cv=2).tried == 3


def test_more_predictors_than_rows():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(50, 400))).add_prefix("x")
    found = wm.search("y ~ .", data.assign(y=2 * (data["x7"] - data["x300"]) + rng.normal(size=50)), cv=3)
    assert (found.terms, found.exact) == (["x7", "x300"], False)
    assert "not exhaustive" in found.verdict.text


def test_terms_that_matter_only_together_are_found_among_many():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(300, 60))).add_prefix("x")
    data["x1"] = data["x0"] + 0.05 * data["x1"]
    found = wm.search("y ~ .", data.assign(y=20 * (data["x0"] - data["x1"]) + rng.normal(size=300)), cv=2)
    assert found.terms == ["x0", "x1"]


def test_raw_powers_of_years_are_not_lost_to_rounding():
    rng, year = np.random.default_rng(0), np.linspace(1990, 2020, 90)
    data = {"t": year, "y": ((year - 2005) / 8) ** 3 + rng.normal(size=90) / 3}
    assert len(wm.search("y ~ t + I(t**2) + I(t**3)", data, cv=2).terms) == 3


def test_of_several_families_the_best_is_searched():
    rng, data = np.random.default_rng(0), table(300)
    data["k"] = rng.negative_binomial(1, 1 / (1 + np.exp(1.5 + 0.6 * data["a"])))
    found = wm.search("k ~ a + b + c", data, family=["poisson", "normal", "negbinomial"], cv=2)
    assert (found.model, found.terms) == (wm.Model("k ~ a", "negbinomial"), ["a"])
    assert "in the negbinomial family" in found.verdict.text


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ 1", {}, "no term left"),
        ("y ~ a", {"keep": "a"}, "no term left"),
        ("y ~ a + b", {"keep": "z"}, "no column 'z'"),
        ("y ~ a + b", {"keep": 3}, "keep is text"),
        ("y ~ a + b", {"basis": "r2"}, "no basis 'r2'"),
        ("y ~ a + b", {"basis": "aic", "time": "e"}, "single rows"),
        ("y ~ a + b", {"basis": "brier"}, "for classes"),
        ("y ~ a + b", {"family": "poison"}, "Did you mean"),
        ("yy", {}, "no column 'yy'"),
        (["y ~ a"], {}, "one formula"),
    ],
)
def test_bad_input_is_named(formula, options, message):
    with pytest.raises(wm.InputError, match=message):
        wm.search(formula, table(), **options)


@pytest.mark.parametrize("formula", ["y ~ .", "y", "y ~ (.)**3"])
def test_a_space_past_the_limits_is_refused(formula):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 5002))).add_prefix("x").assign(y=range(5))
    with pytest.raises(wm.InputError, match=r"limit|at most"):
        wm.search(formula, data)
