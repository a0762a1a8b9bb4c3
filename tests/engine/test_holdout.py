import numpy as np
import pandas as pd
import pytest
from simulated import cubic, flat_predictive, regression
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

import whichmodel as wm
from whichmodel.core.target import Target
from whichmodel.engine.holdout import Holdout


def folds(y, **options):
    return Holdout(**options).folds(Target(pd.RangeIndex(len(y)), "y", np.asarray(y, float)), None, seed=0)


@pytest.mark.parametrize("seed", range(5))
def test_folds_partition_the_rows_and_stratify_a_binary_response(seed):
    rng = np.random.default_rng(seed)
    y, count = rng.random(rng.integers(20, 90)) < 0.3, int(rng.integers(2, 9))
    splits = folds(y, cv=count, repeats=3).splits
    assert np.bincount(np.concatenate([split.test for split in splits])).tolist() == [3] * len(y)
    assert np.ptp([y[split.test].sum() for split in splits]) <= 1
    assert np.ptp([len(split.test) for split in splits]) <= 1


def test_a_test_share_is_that_share_of_each_class():
    y = np.arange(200) < 40
    (split,) = folds(y, cv=0.25).splits
    assert (len(split.test), y[split.test].sum()) == (50, 10)


@pytest.mark.parametrize("cv", [None, 4, 0.3, GroupKFold(3)])
def test_no_group_is_on_both_sides(cv):
    groups = pd.Series(np.random.default_rng(0).choice(list("abcdefg"), 60), name="g")
    for split in folds(np.arange(60), cv=cv, group=groups).splits:
        assert not set(groups[split.train]) & set(groups[split.test])


def test_the_future_is_predicted_from_all_earlier_rows_with_ties_kept_together():
    days = pd.Series(
        pd.Timestamp("2020-01-01") + pd.to_timedelta(np.random.default_rng(0).permutation(60) // 3, "D")
    )
    splits = folds(np.arange(60), time=days, cv=4).splits
    assert sum(len(split.test) for split in splits) == 30
    for split in splits:
        assert split.train.tolist() == np.flatnonzero(days < days[split.test].min()).tolist()


def test_later_rows_do_not_shape_an_earlier_forecast():
    table = regression(n=40).assign(t=np.arange(40))
    later = table.assign(x=table.x.where(table.t < 36, 50), y=table.y.where(table.t < 36, 900))
    first, second = (wm.compare("y ~ poly(x, 3)", t, time="t").pointwise.iloc[20:36] for t in (table, later))
    np.testing.assert_allclose(first, second, rtol=1e-6)


def test_groups_are_the_units_of_the_error():
    rng = np.random.default_rng(0)
    table = regression(n=96).assign(g=np.arange(96) % 12)
    table["y"] += rng.normal(size=12)[table.g]
    result = wm.compare(["y ~ 1", "y ~ x"], table, group="g", cv=12)
    y, scores = table.y.to_numpy(), []
    for design in (np.ones((96, 1)), np.c_[np.ones(96), table.x]):
        tests = [(table.g == g).to_numpy() for g in range(12)]
        scores.append([flat_predictive(design, y, ~test, test).logpdf(y[test]).sum() for test in tests])
    differences = np.subtract(*scores)
    assert result.basis == "cv"
    expected = [differences.sum(), np.sqrt(12) * differences.std(ddof=1)]
    assert result.table.iloc[0][["elpd_diff", "dse"]].tolist() == pytest.approx(expected, rel=0.01)
    assert "a new group" in result.verdict.text


def test_a_splitter_gives_the_same_as_its_folds_by_hand():
    table = cubic()
    by_hand, by_splitter = (
        wm.compare("y ~ x", table, cv=cv).table for cv in (np.arange(150) // 30, KFold(5))
    )
    pd.testing.assert_frame_equal(by_hand, by_splitter)
    forward = wm.compare("y ~ x", table, cv=TimeSeriesSplit(4)).to_dict()
    assert (forward["predicts"], forward["n_scored"]) == ("future", 120)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cv": 1}, "2 or more"),
        ({"cv": 81}, "there are 80"),
        ({"cv": [1, 2]}, "each row"),
        ({"group": "g", "time": "x"}, "only one"),
        ({"group": "g", "cv": 3}, "there are 2"),
        ({"group": "g", "cv": KFold(3)}, "both training and test"),
        ({"time": "x", "cv": KFold(3)}, "trains on the future"),
        ({"time": "x", "repeats": 2}, "not random"),
        ({"group": "gg"}, "Did you mean 'g'"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_folds_that_make_no_sense_are_refused(options, words):
    with pytest.raises(wm.InputError, match=words):
        wm.compare("y ~ x", regression().assign(g=list("ab") * 40), **options)
