"""Maximum likelihood and its cross-validation, against statsmodels, SciPy and refits."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats
from simulated import codes, cubic, finding, formula, regression

import whichmodel as wm


def peer_log_lik(family, table):
    design, y = sm.add_constant(table[["x", "z"]]).to_numpy(), table["y"].to_numpy()
    if family == "student":

        def loss(p):
            return -stats.t.logpdf(y, np.exp(p[4]), design @ p[:3], np.exp(p[3])).sum()

        return -optimize.minimize(loss, [0, 0, 0, 0, 1]).fun
    if family == "gamma":
        mean = sm.GLM(y, design, sm.families.Gamma(sm.families.links.Log())).fit().fittedvalues
        return -optimize.minimize_scalar(
            lambda shape: -stats.gamma.logpdf(y, shape, 0, mean / shape).sum(), bounds=(0.1, 100)
        ).fun
    return {
        "normal": lambda: sm.OLS(y, design).fit().llf,
        "lognormal": lambda: sm.OLS(np.log(y), design).fit().llf - np.log(y).sum(),
        "bernoulli": lambda: sm.Logit(y, design).fit(disp=0).llf,
        "binomial": lambda: sm.GLM(np.c_[y, 9 - y], design, sm.families.Binomial()).fit().llf,
        "poisson": lambda: sm.Poisson(y, design).fit(disp=0).llf,
        "negbinomial": lambda: sm.NegativeBinomial(y, design).fit(disp=0, maxiter=200).llf,
    }[family]()


@pytest.mark.parametrize(
    ("family", "count"),
    {
        "normal": 4,
        "student": 5,
        "lognormal": 4,
        "gamma": 4,
        "bernoulli": 3,
        "binomial": 3,
        "poisson": 3,
        "negbinomial": 4,
    }.items(),
)
def test_criteria_match_a_peer(family, count):
    table = regression(family)
    row, deviance = (
        wm.compare(formula(family, "x + z"), table, family=family).table.iloc[0],
        -2 * peer_log_lik(family, table),
    )
    n = 80 * (9 if family == "binomial" else 1)
    expected = [
        deviance + 2 * count,
        deviance + 2 * count + 2 * count * (count + 1) / (n - 1 - count),
        deviance + count * np.log(n),
    ]
    assert row["n_params"] == count
    np.testing.assert_allclose(row[["aic", "aicc", "bic"]], expected, atol=1e-4)


def test_an_offset_enters_fits_and_folds():
    table = regression("poisson").assign(exposure=np.linspace(0.5, 3, 80), fold=np.arange(80) % 4)
    row = wm.compare("y ~ x + offset(log(exposure))", table, family="poisson", cv="fold").table.iloc[0]
    design, errors = sm.add_constant(table[["x"]]), []
    for fold in range(4):
        train = table.fold != fold
        fit = sm.Poisson(table.y[train], design[train], exposure=table.exposure[train]).fit(disp=0)
        errors += [*(table.y[~train] - fit.predict(design[~train], exposure=table.exposure[~train]))]
    assert row["cv_mse"] == pytest.approx(np.mean(np.square(errors)))
    assert row["log_lik"] == pytest.approx(
        sm.Poisson(table.y, design, exposure=table.exposure).fit(disp=0).llf
    )


@pytest.mark.parametrize("folds", [np.arange(150) % 5, np.arange(150) // 30, np.arange(150) // 75])
def test_downdating_equals_refitting_even_when_it_extrapolates(folds):
    table, errors = cubic(), np.empty(150)
    for fold in set(folds):
        curve = np.polynomial.Legendre.fit(table.x[folds != fold], table.y[folds != fold], 10)
        errors[folds == fold] = (table.y - curve(table.x))[folds == fold]
    assert wm.compare("y ~ poly(x, 10)", table, cv=folds).table["cv_mse"].iloc[0] == pytest.approx(
        np.mean(errors**2)
    )


def test_a_transformed_response_is_scored_on_its_own_scale():
    table = regression("lognormal").assign(fold=np.arange(80) % 2)
    result = wm.compare(
        ["log(y) ~ x", wm.Model("y ~ x", "lognormal"), "log10(y) ~ x"], table, cv="fold"
    ).table
    errors = []
    for fold in (0, 1):
        train, test = table[table.fold != fold], table[table.fold == fold]
        fit = sm.OLS(np.log(train.y), sm.add_constant(train.x)).fit()
        errors += [*(test.y - np.exp(fit.predict(sm.add_constant(test.x)) + fit.ssr / 40 / 2))]
    np.testing.assert_allclose(result["cv_mse"], np.mean(np.square(errors)))
    for column in ("aic", "elpd_loo", "elpd_cv", "r2"):
        np.testing.assert_allclose(result[column], result[column].iloc[1])
    assert result["jacobian"].iloc[0] == pytest.approx(-np.log(table.y).sum())


def test_a_response_with_no_mean_has_no_squared_error():
    result = wm.compare("log(y) ~ x", regression("lognormal"), family="student")
    assert result.table[["r2", "cv_mse"]].isna().all(axis=None)
    assert "no_mean" in codes(result)


@pytest.mark.parametrize("family", ["normal", "student", "poisson"])
def test_units_and_spelling_change_nothing(family):
    table = regression(family).assign(
        year=lambda t: 1990 + 10 * t.x, nano=lambda t: 1e9 * t.x, g=list("ab") * 40
    )
    spellings = ["y ~ poly(x, 2)", "y ~ year + I(year**2)", "y ~ nano + I(nano**2)"]
    result = wm.compare(spellings, table, family=family, goal="identify").table
    for column in ("aic", "cv_mse", "elpd_cv", "elpd_loo", "log_evidence"):
        np.testing.assert_allclose(result[column], result[column].iloc[0], rtol=1e-6)
    shifted = table.assign(y=table.y + 1000 * (family != "poisson"))
    cells = wm.compare(["y ~ g", "y ~ 0 + g"], shifted, family=family, goal="identify").table
    np.testing.assert_allclose(cells["log_evidence"], cells["log_evidence"].iloc[0], atol=0.05)


def test_a_redundant_column_is_named_and_not_counted():
    result = wm.compare(["y ~ x + z", "y ~ x + twice + z"], regression().assign(twice=lambda t: 2 * t.x + 1))
    np.testing.assert_allclose(*result.table[["n_params", "aic", "cv_mse", "elpd_loo"]].to_numpy())
    assert "twice" in finding(result, "redundant").message


def test_lost_precision_points_to_poly():
    powers = " + ".join(f"I(year**{power})" for power in range(1, 10))
    result = wm.compare(f"y ~ {powers}", regression().assign(year=np.arange(1930, 2010)))
    assert "poly" in finding(result, "lost_precision").message


def test_an_unseen_level_gets_the_average_level():
    table = pd.DataFrame({"g": list("aaabbbbc"), "y": [1.0, 2, 3, 7, 8, 9, 8, 30]})
    result = wm.compare("y ~ g", table, cv=8, basis="cv_mse")
    assert result.pointwise.iloc[-1, 0] == pytest.approx((30 - table.y[:7].mean()) ** 2)
    assert np.isfinite(result.table[["elpd_loo", "elpd_cv"]]).all(axis=None)


def test_a_perfect_fit_and_too_few_rows_are_undefined_with_a_reason():
    table = pd.DataFrame({"x": [1, 2, 3, 4, 5], "y": [1.2, 1.9, 3.4, 3.8, 5.3]})
    result = wm.compare({d: f"y ~ poly(x, {d})" for d in (1, 3, 4)}, table)
    assert result.table["aicc"].isna().tolist() == [False, True, True]
    assert result.table["aic"].isna().tolist() == [False, False, True]
    assert "aicc_undefined" in codes(result, "3")
    assert "perfect_fit" in codes(result, "4")
    assert result.verdict.recommended == "1"
    exact = wm.compare(["y ~ x", "y ~ x + z", "y ~ z"], regression().assign(y=lambda t: 3 * t.x - 1))
    assert exact.table["aic"].isna().tolist() == [True, True, False]
    assert exact.verdict.recommended == "y ~ x"


@pytest.mark.parametrize(
    ("family", "term", "change"),
    [
        ("bernoulli", "x", lambda t: (t.x > 0).astype(int)),
        ("bernoulli", "g", lambda t: t.y.where(t.g != "c", 1)),
        ("poisson", "g", lambda t: t.y.where(t.g != "a", 0)),
    ],
)
def test_separation_has_no_aic_but_keeps_loo(family, term, change):
    table = regression(family, 60).assign(g=list("abc") * 20).assign(y=change)
    result = wm.compare("y ~ x + g" if term == "g" else "y ~ x", table, family=family)
    assert np.isnan(result.table["aic"].iloc[0])
    assert np.isfinite(result.table["elpd_loo"].iloc[0])
    assert f"Separation: {term} can" in finding(result, "separation").message


def test_one_far_predictor_value_is_not_separation():
    table = regression("bernoulli")
    table.loc[0, ["x", "y"]] = 1e4, 1
    peer = sm.Logit(table.y[1:], sm.add_constant(table.x[1:])).fit(disp=0)
    assert wm.Model("y ~ x").fit(table).maximum_likelihood.maximum().log_lik == pytest.approx(peer.llf)


def test_a_family_may_peak_at_its_own_limit():
    rng = np.random.default_rng(0)
    light = wm.compare("y ~ 1", {"y": rng.uniform(size=200)}, family=["normal", "student"]).table
    tight = wm.compare("y ~ 1", {"y": rng.binomial(6, 0.5, 200)}, family=["poisson", "negbinomial"]).table
    for table in (light, tight):
        assert table["log_lik"].iloc[1] == pytest.approx(table["log_lik"].iloc[0], abs=2e-3)


def test_counts_and_their_trials_get_the_same_gaps_in_every_criterion():
    counts = pd.DataFrame({"x": range(5), "k": [9, 12, 11, 17, 20]})
    trials = pd.DataFrame([(x, i < k) for x, k in counts.to_numpy() for i in range(30)], columns=["x", "y"])
    of_counts, of_trials = (
        wm.compare([f"{y} ~ 1", f"{y} ~ x"], table).table[["aic", "aicc", "bic"]].diff().iloc[1]
        for y, table in [("cbind(k, 30 - k)", counts), ("y", trials)]
    )
    np.testing.assert_allclose(of_counts, of_trials, atol=1e-6)


@pytest.mark.parametrize("other", ["cbind(k, 100 - k)", "k"])
def test_the_same_successes_out_of_other_trials_are_another_response(other):
    with pytest.raises(wm.InputError, match="out of 10 trials for the first"):
        wm.compare(["cbind(k, 10 - k) ~ 1", f"{other} ~ 1"], {"k": [0, 1, 1, 0, 1, 0]})
