import math
import subprocess
import sys

import numpy as np
import pytest
from numerics import r_loo
from scipy import stats
from simulated import finding, regression

import whichmodel as wm


@pytest.mark.parametrize("case", ["ordinary", "sticky chains"])
def test_totals_come_from_the_rows_of_r(case):
    values, rows = r_loo.log_likelihood(case), r_loo.stored(case)
    loo, waic = wm.loo(values), wm.waic(values)
    assert (loo.elpd, loo.p) == pytest.approx((rows["elpd"].sum(), rows["p"].sum()))
    assert loo.se == pytest.approx(math.sqrt(3) * rows["elpd"].std(ddof=1))
    np.testing.assert_allclose(loo.pointwise_mcse, rows["mcse"])
    np.testing.assert_allclose(
        [loo.pointwise, loo.pareto_k, loo.ess], [rows["elpd"], rows["pareto_k"], rows["ess"]]
    )
    np.testing.assert_allclose(waic.pointwise, rows["elpd"] + rows["p"] - rows["variance"])
    assert waic.p == pytest.approx(rows["variance"].sum())
    assert [finding.code for finding in loo.findings] == ["convergence"] * (case == "sticky chains")


def test_a_stated_r_eff_replaces_the_estimate():
    chains = r_loo.log_likelihood("sticky chains")[..., :1]
    stated = wm.loo(chains, r_eff=1)
    np.testing.assert_array_equal(stated.pareto_k, wm.loo(chains.reshape(-1, 1)).pareto_k)
    assert stated.ess > 10 * wm.loo(chains).ess


@pytest.mark.parametrize("r_eff", [0, -1, math.nan, math.inf, "1", [1, 1, 1]])
def test_a_bad_r_eff_is_refused(r_eff):
    with pytest.raises(wm.InputError, match="r_eff"):
        wm.loo(r_loo.log_likelihood("ordinary"), r_eff=r_eff)


def test_findings_name_their_rows():
    values = -np.random.default_rng(0).exponential([0.1, 0, 2], (4000, 3))  # The scale is each row's true k.
    loo, waic = wm.loo(values), wm.waic(values)
    found = [(finding.code, finding.severity, finding.rows) for finding in loo.findings + waic.findings]
    assert found == [
        ("high_k", "warning", (2,)),
        ("unsmoothed", "note", (1,)),
        ("large_p_waic", "warning", (2,)),
    ]
    assert math.isnan(loo.mcse)
    assert "Warning: Pareto k is above 0.70 in row 2" in repr(loo)
    assert max(map(len, repr(loo).splitlines())) <= 80


@pytest.mark.filterwarnings("error")
def test_one_row_has_no_standard_error():
    result = wm.loo(r_loo.log_likelihood("one row"))
    assert math.isnan(result.se)
    assert "nan" not in repr(result)


def test_loo_needs_no_table_library():
    script = "import sys, whichmodel as wm; wm.loo([[0.0]] * 25); print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize("chains", [(1000,), (4, 250)])
def test_the_monte_carlo_error_is_the_spread_between_runs(chains):
    rng = np.random.default_rng(0)
    y = np.append(rng.poisson(4, 39), 14)
    runs = [wm.loo(stats.poisson.logpmf(y, rng.gamma(y.sum() + 1, 1 / 40, (*chains, 1)))) for _ in range(200)]
    assert np.nanmean([run.mcse for run in runs]) == pytest.approx(
        np.std([run.elpd for run in runs]), rel=0.15
    )


@pytest.mark.parametrize(("family", "prior"), [("poisson", "normal(0, 2)"), ("poisson", "laplace(0, 2)")])
def test_a_fit_gets_the_scores_and_findings_that_a_comparison_gives_it(family, prior):
    table = regression(family, 40)
    table.loc[3, "y"] = 60
    model = wm.Model("y ~ x", family, {"coef": prior}, draws=1000)
    result, loo, waic = wm.compare(model, table), wm.loo(model.fit(table)), wm.waic(model.fit(table))
    assert [loo.elpd, loo.mcse, waic.elpd] == pytest.approx(
        result.table.iloc[0][["elpd_loo", "mcse_loo", "elpd_waic"]].tolist()
    )
    assert finding(result, "mended").message in [found.message for found in loo.findings]
    assert ("no need of draws" in repr(loo)) == prior.startswith("normal")
