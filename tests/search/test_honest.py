"""The honest score, against running the search by hand in each fold."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import whichmodel as wm


def noise(rows, columns, rng):
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x").assign(y=rng.normal(size=rows))


@pytest.mark.parametrize("family", [None, "student"])
def test_it_is_the_score_of_each_folds_own_winner(family):
    data, fold = noise(60, 5, np.random.default_rng(3)), np.arange(60) % 3
    found, expected = wm.search("y ~ .", data, basis="aic", cv=fold, family=family), np.empty(60)
    winners = [wm.search("y ~ .", data[fold != k], basis="aic", cv=2, family=family).model for k in range(3)]
    for k, winner in enumerate(winners):
        expected[fold == k] = wm.compare(winner, data, cv=fold).pointwise.iloc[fold == k, 0]
    assert len(set(found.honest.chosen)) > 1
    assert list(found.honest.chosen) == [winner.formula for winner in winners]
    assert found.honest.pointwise["search"].tolist() == pytest.approx(expected, abs=0.02)
    assert found.honest.elpd == pytest.approx(expected.sum(), abs=0.1)
    assert found.honest.se == pytest.approx(np.sqrt(60) * expected.std(ddof=1), rel=0.01)


@pytest.mark.parametrize("formula", ["y ~ .", "y"])
def test_no_test_row_informs_the_score_of_another(formula):
    data = noise(90, 3, np.random.default_rng(0)).assign(y=lambda own: own["y"] + own["x0"] ** 2)
    options = {"cv": np.arange(90) % 3, "family": "normal"}
    before = wm.search(formula, data, **options).honest.pointwise
    data.loc[::6, "y"] += 4 * data["x1"]
    after = wm.search(formula, data, **options).honest.pointwise
    kept = [name for name in ("search", "average") if name in before]
    assert after[kept][3::6].to_numpy() == pytest.approx(before[kept][3::6].to_numpy(), abs=0.02)


def test_a_lucky_winner_is_shown_to_be_flattered():
    found = wm.search("y ~ .", noise(60, 18, np.random.default_rng(0)), basis="aic")
    scores = found.honest.table["elpd"]
    assert scores["winner"] > scores["baseline"] > scores["search"]
    for words in (f"{found.honest.elpd:,.1f}", f"{scores['winner']:,.1f}", "flatter it", "may be luck"):
        assert words in found.verdict.text


@pytest.mark.parametrize(("rows", "columns", "basis"), [(80, 12, None), (30, 100, None), (60, 4, "loo")])
def test_noise_gives_the_empty_model(rows, columns, basis):
    rng = np.random.default_rng(0)
    sizes = [len(wm.search("y ~ .", noise(rows, columns, rng), basis=basis, cv=2).terms) for _ in range(20)]
    assert np.count_nonzero(sizes) <= 4


def clustered(rng):
    g, data = np.repeat(np.arange(16), 15), noise(240, 2, rng)
    data[["c0", "c1", "c2", "c3"]] = rng.normal(size=(16, 4))[g]
    return data.assign(g=g, y=data["y"] + 0.5 * data["x0"] + 1.5 * rng.normal(size=16)[g])


def test_groups_keep_a_groups_own_noise_out():
    rng = np.random.default_rng(0)
    tables = [clustered(rng) for _ in range(5)]
    grouped = [wm.search("y ~ .", data, group="g", cv=4) for data in tables]
    ignored = [wm.search("y ~ . - g", data, cv=4) for data in tables]
    assert all("x0" in found.terms for found in grouped)
    idle = [sum(len(found.terms) - 1 for found in each) for each in (grouped, ignored)]
    assert idle[0] <= 2 < 10 <= idle[1]  # Of 25.
    assert "for a new group" in grouped[0].verdict.text
    assert "not independent" in ignored[0].verdict.text
    own = wm.compare("y ~ 1", tables[0], group="g", cv=4).table
    assert grouped[0].honest.table.loc["baseline", ["elpd", "se"]].tolist() == pytest.approx(
        own[["elpd_cv", "se"]].iloc[0].tolist()
    )


def test_under_groups_the_coefficients_have_the_errors_of_a_mixed_model():
    data = clustered(np.random.default_rng(0))
    found = wm.search("y ~ c0 + x0", data, group="g", keep="c0", cv=2)
    mixed = smf.mixedlm("y ~ c0 + x0", data, groups="g").fit()
    assert found.coefficients["se"].tolist() == pytest.approx(mixed.bse_fe.tolist(), rel=0.2)


def test_in_time_only_the_past_chooses():
    data = noise(120, 3, np.random.default_rng(0)).assign(t=range(120))
    data.loc[90:, "y"] += 9 * data["x1"]
    found = wm.search("y ~ .", data, time="t", cv=0.25)
    assert (list(found.honest.chosen), found.basis) == (["y ~ 1"], "cv")
    assert found.honest.pointwise["search"].notna().tolist() == [False] * 90 + [True] * 30


def test_a_fold_that_cannot_be_searched_is_told():
    data = noise(24, 2, np.random.default_rng(0)).assign(x1=[0, 1] * 11 + [2, 0])
    found = wm.search("y ~ I(x0) + poly(x1, 2)", data.assign(y=data["y"] + 3 * data["x0"]), cv=3)
    assert found.honest.chosen.count(None) == 1
    assert "In 1 fold the search failed" in found.verdict.text


@pytest.mark.slow
@pytest.mark.parametrize("formula", ["y ~ .", "y"])
def test_workers_change_nothing(formula):
    data = noise(60, 3, np.random.default_rng(0)).assign(y=lambda own: own["y"] + own["x0"])
    alone, shared = (wm.search(formula, data, cv=3, jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(alone.honest.table, shared.honest.table)


def test_a_mean_that_explodes_on_an_outlying_row_is_told():
    data = noise(80, 2, np.random.default_rng(0)).assign(y=lambda own: np.exp(own["x0"] + own["y"] / 5))
    assert "wild" not in wm.search("log(y) ~ .", data, cv=4).verdict.text
    data.loc[0, "x0"] = 7
    assert "means are wild" in wm.search("log(y) ~ .", data, cv=4).verdict.text
