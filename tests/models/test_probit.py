"""A link that is one file and one line gets every route, check and figure."""

import numpy as np
import pytest
import statsmodels.api as sm
from simulated import regression

import whichmodel as wm
from whichmodel.cli import main

PROBIT = sm.families.Binomial(sm.families.links.Probit())


@pytest.mark.parametrize("family", ["bernoulli", "binomial"])
def test_the_likelihood_and_the_folds_match_statsmodels(family):
    table, folds = regression(family), np.arange(80) % 4
    trials, x = 9 if family == "binomial" else 1, sm.add_constant(table[["x"]])
    y, left = np.c_[table.y, trials - table.y], "cbind(y, failures)" if trials > 1 else "y"
    predicted = np.empty(80)
    for fold in range(4):
        predicted[folds == fold] = (
            sm.GLM(y[folds != fold], x[folds != fold], PROBIT).fit().predict(x[folds == fold])
        )
    result = wm.compare(f"{left} ~ x", table, family=f"{family}(probit)", cv=folds)
    expected = [sm.GLM(y, x, PROBIT).fit().aic, np.mean((table.y - trials * predicted) ** 2)]
    assert result.table[["aic", "cv_mse"]].iloc[0].tolist() == pytest.approx(expected)
    assert result.check().passed


def test_every_workflow_and_figure_takes_it(tmp_path):
    table, family = regression("bernoulli", 120), "bernoulli(probit)"
    result = wm.compare(["y ~ 1", "y ~ x"], table, family=family, goal="identify")
    assert (result.verdict.recommended, result.fits["y ~ x"].kind) == ("y ~ x", family)
    assert result.table[["elpd_cv", "elpd_loo", "elpd_waic", "log_evidence"]].notna().all(axis=None)
    peer = sm.Probit(table.y, sm.add_constant(table.x)).fit(disp=0).predict([1, 1])
    assert result.predict({"x": [1]})["mean"].iloc[0] == pytest.approx(peer[0], abs=0.03)
    for name in (
        "comparison",
        "curves",
        "differences",
        "pareto_k",
        "trace",
        "prior_posterior",
        "pit_ecdf",
        "predictive",
    ):
        assert getattr(result.plot, name)().axes
    result.report(tmp_path / "report.html")
    assert result.score().task == "binary"
    models = [wm.Model(formula, family) for formula in ("y ~ 1", "y ~ x")]
    assert wm.study(models, result.fits["y ~ x"], replicates=3, criteria="loo").truth == "y ~ x"
    assert wm.stability(models, table, repeats=3, cv=2, criteria="aic").winner == "y ~ x"


def test_the_command_crosses_links_and_names_a_wrong_one(tmp_path, capsys):
    regression("bernoulli").to_csv(path := tmp_path / "table.csv", index=False)
    assert main(["compare", str(path), "-m", "y ~ x", "--family", "bernoulli,bernoulli(probit)"]) == 0
    assert "bernoulli and bernoulli(probit)" in capsys.readouterr().out
    assert main(["compare", str(path), "-m", "y ~ x", "--family", "poisson(probit)"]) == 2
    assert "has no link 'probit'. Choose identity or log." in capsys.readouterr().err
