"""A score that is known to be unreliable neither wins nor rules its model out."""

import json

import numpy as np
import pytest
from scipy import stats

import whichmodel as wm

ROWS = 60


def log_likelihood(centre, wild_row=None, apart=0.0):
    """Four chains for standard normal data. A wild row's importance ratios have a Pareto tail of shape 2."""
    rng = np.random.default_rng(0)
    means = rng.normal(centre, 0.05, (4, 500, 1)) + apart * np.arange(4)[:, None, None]
    values = stats.norm.logpdf(stats.norm.ppf((np.arange(ROWS) + 0.5) / ROWS), means)
    if wild_row is not None:
        values[..., wild_row] = -rng.exponential(2, (4, 500))
    return values


def test_an_unreliable_score_that_is_far_ahead_leaves_no_choice():
    result = wm.compare({"doubted": log_likelihood(0, wild_row=30), "rival": log_likelihood(2)})
    verdict = result.verdict
    assert (verdict.recommended, verdict.best, verdict.contenders) == (None, "rival", ("doubted", "rival"))
    assert "Without that row, the choice would be doubted" in verdict.text
    assert "Pass a PyMC or Bambi model" in verdict.text and "Use " not in verdict.text
    assert result.weights().isna().all() and result.table["weight"].isna().all()
    assert json.loads(result.render("json"))["verdict"]["recommended"] is None
    with pytest.raises(wm.InputError, match="no default average"):
        result.predict({"x": [1]})


def test_an_unreliable_score_does_not_rule_its_model_out():
    doubted = log_likelihood(0, wild_row=30)
    doubted[..., 30] -= 50
    result = wm.compare({"doubted": doubted, "rival": log_likelihood(0.5), "poor": log_likelihood(3)})
    assert (result.verdict.recommended, result.verdict.contenders) == ("rival", ("doubted", "rival"))
    assert result.weights()["doubted"] == 0 and result.weights().sum() == pytest.approx(1)
    assert "? doubted" in repr(result)


@pytest.mark.parametrize("apart", [0.0, 0.3])
def test_rows_are_cleared_only_if_the_chains_converged(apart):
    models = {"doubted": log_likelihood(2, wild_row=30, apart=apart), "sound": log_likelihood(0)}
    text = wm.compare(models).verdict.text
    assert "The score of doubted is unreliable" in text
    assert ("Without that row, the choice is the same" in text) == (apart == 0)


def test_draws_alone_of_models_with_group_effects_recommend_nothing(tmp_path):
    rng, groups = np.random.default_rng(1), np.repeat(range(12), 10)
    y = 2 * rng.normal(size=12)[groups] + rng.normal(size=120)
    means = np.bincount(groups, y) / 10
    fits = {
        name: stats.norm.logpdf(y, rng.normal(shrinkage * means, 0.3, (1000, 12))[:, groups])
        for name, shrinkage in {"loose": 0.98, "tight": 0.9}.items()
    }
    result = wm.compare(fits, group=groups)
    assert (result.verdict.recommended, result.verdict.contenders) == (None, ("loose", "tight"))
    assert "Pass a PyMC or Bambi model with its draws" in result.verdict.text
    result.report(tmp_path / "report.html")
    assert "No model can be recommended" in (tmp_path / "report.html").read_text("utf-8")
