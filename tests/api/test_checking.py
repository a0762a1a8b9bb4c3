import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

import whichmodel as wm


@pytest.fixture(scope="module")
def heavy():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    return pd.DataFrame({"x": x, "y": 3 * x + rng.standard_t(2.5, 400), "g": np.arange(400) // 10})


@pytest.fixture(scope="module")
def normal(heavy):
    return wm.compare(["y ~ 1", "y ~ x"], heavy)


def test_the_verdict_says_when_the_recommended_model_fails(normal):
    assert normal.verdict.text.startswith("The leading model, y ~ x, fails the predictive checks")
    (finding,) = [f for f in normal.findings if f.code == "misfit"]
    assert finding.model == "y ~ x" and finding.remedy.startswith("Try the student family")
    assert [found.message for found in normal.check().findings] == [finding.message]


def test_the_best_of_each_other_family_is_checked_too(heavy):
    result = wm.compare(["y ~ 1", "y ~ x"], heavy, family=["normal", "student"], cv=2)
    assert [f.model for f in result.findings if f.code == "misfit"] == ["y ~ x [normal]"]
    assert "fails" not in result.verdict.text
    assert result.check().passed


def test_a_check_reads_and_exports(normal, heavy):
    done = normal.check()
    assert done.table.loc["max", "observed"] == heavy["y"].max()
    assert done.pit.index.equals(heavy.index)
    assert done.coverage.loc[0.5, "covered"] == done.pit.between(0.25, 0.75).mean()
    assert "It fails." in repr(done)
    assert json.loads(done.render("json"))["passed"] is False


def test_a_users_statistic_finds_what_the_usual_ones_cannot():
    y = np.sort(np.random.default_rng(1).normal(size=100))
    result = wm.compare("y ~ 1", {"y": y})
    done = result.check(statistics={"lag 1": lambda v: np.corrcoef(v[1:], v[:-1])[0, 1]})
    assert result.check().passed
    assert done.table.loc["lag 1", ["p", "failed"]].tolist() == [0, True]
    assert "lag 1" in done.findings[0].message


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"model": "y ~ z"}, "no model 'y ~ z'"),
        ({"model": ["y ~ x"]}, "one model"),
        ({"statistics": "means"}, "Did you mean 'mean'"),
        ({"statistics": []}, "at least one"),
        ({"statistics": np.sort}, "one number"),
        ({"statistics": lambda y: np.nan}, "NaN"),
    ],
)
def test_bad_requests_name_their_cause(normal, arguments, words):
    with pytest.raises(wm.InputError, match=words):
        normal.check(**arguments)


def test_scores_are_of_refits_without_each_fold(heavy):
    folds = np.arange(400) % 4
    predicted = np.empty(400)
    for fold in range(4):
        train = heavy[folds != fold]
        predicted[folds == fold] = np.polyval(
            np.polyfit(train["x"], train["y"], 1), heavy["x"][folds == fold]
        )
    table = wm.compare("y ~ x", heavy, cv=folds).score().table
    assert table.loc["y ~ x", "mae"] == pytest.approx(np.abs(heavy["y"] - predicted).mean())


@pytest.mark.parametrize(("holdout", "rows"), [({"cv": 0.2}, 80), ({"time": "g"}, 200)])
def test_only_tested_rows_are_scored(heavy, holdout, rows):
    result = wm.compare(["y ~ 1", "y ~ x"], heavy, **holdout)
    scores = result.score()
    assert scores.n == rows
    assert scores.table["mse"].tolist() == pytest.approx(result.table["cv_mse"].tolist())


def test_errors_are_clustered_by_group(heavy):
    once = heavy.head(40).assign(g=range(40))
    single, repeated = (
        wm.compare("y ~ x", table, group="g").score().table.loc["y ~ x", "mae_se"]
        for table in (once, pd.concat([once] * 9, ignore_index=True))
    )
    assert repeated == pytest.approx(single, rel=0.01)


def test_a_binary_response_gets_the_metrics_of_classifiers():
    rng = np.random.default_rng(2)
    x, folds = rng.integers(2, size=200), np.arange(200) % 2
    y = rng.random(200) < expit(2 * x - 1)
    shares = np.array(
        [y[(x == value) & (folds != fold)].mean() for value, fold in zip(x, folds, strict=True)]
    )
    scores = wm.compare("y ~ x", {"x": x, "y": np.where(y, "yes", "no")}, cv=folds).score()
    areas = [roc_auc_score(y[folds == fold], shares[folds == fold]) for fold in (0, 1)]
    pairs = [y[folds == fold].sum() * (~y[folds == fold]).sum() for fold in (0, 1)]
    assert scores.table.loc["y ~ x", "auc"] == pytest.approx(np.average(areas, weights=pairs))
    assert scores.table.loc["y ~ x", "log_loss"] == pytest.approx(log_loss(y, shares))


def test_rounding_errors_of_a_perfect_fit_are_no_misfit(heavy):
    result = wm.compare("y ~ x", heavy.assign(y=2 * heavy["x"]))
    assert "fails" not in result.verdict.text
    with pytest.raises(wm.InputError, match="exactly"):
        result.check()


def test_an_imported_fit_in_another_order_is_checked_row_for_row(heavy):
    table = heavy.head(100)
    backwards = wm.Model("y ~ x", draws=1000).fit(table[::-1]).to_datatree()
    result = wm.compare({"formula": "y ~ x", "imported": backwards}, table)
    assert result.check("imported").pit.tolist() == pytest.approx(
        result.check("formula").pit.tolist(), abs=0.13
    )
    assert result.score().table.index.tolist() == ["formula"]
