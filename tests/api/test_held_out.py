"""The metrics and the verdict of a comparison's held-out predictions."""

import numpy as np
import pytest
from scipy.special import expit
from simulated import codes, regression
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import KFold, cross_val_predict

import whichmodel as wm


@pytest.mark.parametrize("seed", range(12))
def test_compare_and_its_scorecard_give_one_verdict(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, 90)
    folds = [{}, {"group": np.arange(90) % 15}, {"time": np.arange(90)}, {"cv": 0.5}][seed % 4]
    result = wm.compare(
        "y ~ poly(x, 1..6)", {"x": x, "y": np.sin(x) + rng.normal(size=90)}, basis="cv_mse", **folds
    )
    ours, theirs = result.verdict, result.score().verdict
    assert (ours.recommended, ours.best, ours.contenders) == (
        theirs.recommended,
        theirs.best,
        theirs.contenders,
    )


@pytest.mark.parametrize("seed", range(4))
def test_so_do_the_same_predictions_made_by_hand(seed):
    table, folds = regression(seed=seed), KFold(5)
    estimators = {"plain": LinearRegression(), "ridge": Ridge(20), "crushed": Ridge(500)}
    by_hand = {
        name: cross_val_predict(e, table[["x", "z"]], table.y, cv=folds) for name, e in estimators.items()
    }
    models = {name: wm.Estimator(estimator, "y ~ x + z") for name, estimator in estimators.items()}
    ours, theirs = wm.compare(models, table, cv=folds).verdict, wm.score(table.y, by_hand).verdict
    assert (ours.recommended, ours.contenders) == (theirs.recommended, theirs.contenders)


@pytest.mark.parametrize(
    "folds",
    [
        {},
        {"cv": 60},
        {"group": np.arange(60) // 6},
        {"group": np.arange(60) // 2},
        {"time": np.arange(60)},
        {"repeats": 2},
    ],
)
def test_a_model_with_no_predictor_has_an_auc_of_a_half(folds):
    card = wm.compare("y ~ 1", regression("bernoulli", 60), **folds).score()
    assert card.table["auc"].item() == 0.5
    assert "reversed" not in codes(card)


def logistic(x, y):
    design, coefficients = np.column_stack([np.ones(len(x)), x]), np.zeros(x.shape[1] + 1)
    for _ in range(6):
        chance = expit(design @ coefficients)
        coefficients += np.linalg.solve(design.T * chance * (1 - chance) @ design, design.T @ (y - chance))
    return coefficients


def test_a_perfect_order_stays_perfect_where_folds_differ_in_their_share_of_events():
    x = np.tile(np.linspace(-1, 1, 40), 3) + np.repeat([-0.7, 0, 0.7], 40)
    model = wm.Estimator(LogisticRegression(), "y ~ x")
    card = wm.compare(model, {"x": x, "y": x > 0}, cv=np.arange(120) // 40).score()
    assert card.table[["auc", "ap"]].to_numpy().tolist() == [[1, 1]]


def test_one_row_in_each_fold_gives_the_auc_of_leaving_out_each_pair():
    table = regression("bernoulli", 80)
    x, y, right = table[["x", "z"]].to_numpy(), table.y.to_numpy(), []
    for event in np.flatnonzero(y):
        for other in np.flatnonzero(y == 0):
            train = np.delete(np.arange(80), [event, other])
            right.append(logistic(x[train], y[train])[1:] @ (x[event] - x[other]) > 0)
    assert wm.compare("y ~ x + z", table, cv=80).score().table["auc"].item() == pytest.approx(
        np.mean(right), abs=0.03
    )


def test_a_predictor_of_whole_groups_keeps_its_auc_with_one_group_in_each_fold():
    rng, group = np.random.default_rng(0), np.repeat(range(10), 30)
    w = np.linspace(-2, 2, 10)[group]
    result = wm.compare("y ~ w", {"w": w, "y": 2 * w + rng.logistic(size=300) > 0}, group=group)
    assert result.score().table["auc"].item() > 0.85


def test_labels_that_never_predict_a_rare_event_lose_to_useful_ones():
    rng = np.random.default_rng(0)
    truth = 1 * (rng.random(2000) < 0.03)
    useful = 1 * (rng.random(2000) < np.where(truth, 0.75, 0.08))
    card = wm.score(truth, {"never": 0 * truth, "useful": useful})
    assert card.table["accuracy"].idxmax() == "never"
    assert (card.verdict.recommended, card.verdict.contenders) == ("useful", ("useful",))
    assert card.table.loc["useful", "balanced_accuracy"] == pytest.approx(
        balanced_accuracy_score(truth, useful)
    )


def test_an_idle_term_is_seldom_ruled_out_on_auc():
    results = (wm.compare(["y ~ x", "y ~ x + z"], regression("bernoulli", 500, seed)) for seed in range(40))
    assert sum(len(result.score(metric="auc").verdict.contenders) == 1 for result in results) <= 4


def test_a_large_loss_on_a_few_rows_is_not_called_too_little_to_matter():
    y, errors = np.arange(12) * 1.1, np.resize([1, -0.9, 1.1], 12)
    verdict = wm.score(y, {"a": y + errors, "b": y + 1.27 * errors}).verdict
    assert "too little" not in verdict.text and "b trails" in verdict.text
