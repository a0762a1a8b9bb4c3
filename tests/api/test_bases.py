"""Ranking on WAIC, AIC and AICc, and our own fits as candidates."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import softmax
from simulated import codes, regression

import whichmodel as wm
from whichmodel.core.facets import Candidate, Fit, Maximum, MaximumLikelihood
from whichmodel.core.target import Target

MODELS = ["y ~ 1", "y ~ x", "y ~ x + z"]


@pytest.mark.parametrize("basis", ["aic", "aicc"])
def test_information_gives_the_top_scorer_akaike_weights_and_paired_errors(basis, tmp_path):
    table = regression(n=40)
    result = wm.compare(MODELS, table, basis=basis)
    values = result.table[basis]
    assert (result.basis, result.verdict.recommended) == (basis, values.idxmin())
    assert result.verdict.contenders == ("y ~ x", "y ~ x + z")
    np.testing.assert_allclose(result.weights(), softmax(-values / 2))
    np.testing.assert_allclose(result.table["elpd_diff"], (values.min() - values) / 2, atol=1e-9)
    rows = {m: stats.norm.logpdf((r := smf.ols(m, table).fit().resid), 0, r.std(ddof=0)) for m in MODELS}
    paired = np.sqrt(40) * (rows["y ~ 1"] - rows[values.idxmin()]).std(ddof=1)
    assert result.table.loc["y ~ 1", "dse"] == pytest.approx(paired)
    assert f"Ranked by {basis.upper().replace('CC', 'Cc')}" in str(result)
    result.report(tmp_path / "report.html")


def test_waic_ranks_and_is_doubted_where_single_rows_weigh_too_much():
    table = regression(n=40)
    result = wm.compare(MODELS, table, basis="waic")
    waic = result.table["elpd_waic"]
    np.testing.assert_allclose(result.table["elpd_diff"], waic - waic.max(), atol=1e-9)
    table.loc[0, ["z", "y"]] = 12, 25
    doubted = wm.compare(MODELS, table, basis="waic")
    assert doubted.verdict.recommended is None and "large_p_waic" in codes(doubted)
    assert "Use LOO" in doubted.verdict.text


@pytest.mark.parametrize("basis", ["loo", "waic", "aic", "aicc"])
def test_a_basis_of_single_rows_cannot_answer_for_groups(basis):
    with pytest.raises(wm.InputError, match="Use basis cv"):
        wm.compare(MODELS, regression(), group=np.arange(80) % 8, basis=basis)


class TotalOnly(Candidate, Fit, MaximumLikelihood):
    """A model from elsewhere that has a likelihood, but no part of it for each row."""

    kind = "other"
    target = Target(pd.RangeIndex(50), "y", np.linspace(0, 1, 50), discrete=False)

    def __init__(self, log_lik, n_params):
        self.log_lik, self.n_params, self.maximum_likelihood = log_lik, n_params, self

    def bind(self, table, seed):
        return self

    def describe(self):
        return "a likelihood"

    def maximum(self):
        return Maximum(self.log_lik)


def test_models_without_rows_are_ranked_by_their_totals(tmp_path):
    result = wm.compare({"far": TotalOnly(-110, 2), "best": TotalOnly(-100, 3), "near": TotalOnly(-100, 5)})
    assert (result.basis, result.verdict.recommended, result.verdict.contenders) == (
        "aic",
        "best",
        ("best", "near"),
    )
    np.testing.assert_allclose(result.weights(), softmax([-112, -103, -105]))
    assert "nan" not in str(result) and "9.0 elpd behind" in result.verdict.text
    result.report(tmp_path / "report.html")


def test_our_own_fit_is_compared_with_its_family_and_priors():
    table = regression("poisson").assign(z=lambda t: t.z.where(t.index > 4))
    models = {
        "x": wm.Model("y ~ x", "poisson", {"coef": "normal(0, 0.1)"}),
        "z": wm.Model("y ~ x + z", "poisson"),
    }
    fits, expected = (
        {name: model.fit(table) for name, model in models.items()},
        wm.compare(models, table).table,
    )
    for given in (table, None):
        pd.testing.assert_frame_equal(wm.compare(fits, given).table, expected)
    assert wm.stability(fits, repeats=2, cv=2, criteria="aic").n == 75
    assert list(wm.compare(list(fits.values())).table.index) == ["y ~ x [poisson]", "y ~ x + z [poisson]"]


def test_a_fit_to_another_response_is_refused():
    fit = wm.Model("y ~ x").fit(regression(seed=1))
    with pytest.raises(wm.InputError, match="different responses"):
        wm.compare({"fit": fit, "formula": "y ~ x"}, regression())


def test_weights_by_name_say_what_they_lack():
    table = regression(n=40)
    by_aic, by_error = (wm.compare(MODELS, table, basis=basis) for basis in ("aic", "cv_mse"))
    for result, method, reason in [
        (by_aic, "stacking", "Use basis loo"),
        (by_error, "pseudo-bma", "need a held-out log score"),
        (by_aic, "probability", "goal='identify'"),
        (by_aic, "akaik", "Did you mean 'akaike'"),
    ]:
        with pytest.raises(wm.InputError, match=reason):
            result.weights(method)


def test_aic_does_not_rank_priors():
    models = [wm.Model("y ~ x", priors={"x": "normal(0, 0.01)"}), "y ~ x"]
    with pytest.raises(wm.InputError, match="AIC ignores priors"):
        wm.compare(models, regression(), basis="aic")


def test_no_route_is_said_to_agree_where_it_prefers_a_model_that_has_no_rank():
    table = regression().assign(y=lambda t: t.x > 0, z=lambda t: t.x + t.z / 2)
    result = wm.compare(["y ~ x", "y ~ z", "y ~ 1"], table, basis="aic")
    assert result.table["cv_mse"].idxmin() == "y ~ x" != result.verdict.recommended
    assert "CV MSE" not in result.verdict.text


def test_a_fit_ignores_later_edits_of_its_table():
    table = regression()
    fit, expected = wm.Model("y ~ x").fit(table), smf.ols("y ~ x", table).fit().llf
    table.loc[:, ["x", "y"]] = table[["z", "y"]].to_numpy() * 2
    assert wm.compare([fit]).table["log_lik"].iloc[0] == pytest.approx(expected)
