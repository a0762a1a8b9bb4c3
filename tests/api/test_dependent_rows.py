"""What a comparison says and does when its rows are not independent."""

import decimal

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter
from simulated import codes, finding
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor

import whichmodel as wm

MODELS = {"flat": "y ~ x", "wiggly": "y ~ x + poly(w, 8)"}


@pytest.fixture
def visits():
    """w is each subject's own number, and tells nothing of another subject."""
    rng, subject = np.random.default_rng(0), np.repeat(range(20), 15)
    x = rng.normal(size=300)
    y = x + rng.permutation(stats.norm.ppf(np.linspace(0.03, 0.97, 20)))[subject] + rng.normal(0, 0.5, 300)
    columns = {"subject": 100 + subject, "w": rng.normal(size=20)[subject], "x": x, "y": y}
    return pd.DataFrame(columns).sample(frac=1, random_state=0)


def test_each_question_gets_the_model_that_asking_it_would_give(visits):
    result, by_group = wm.compare(MODELS, visits), wm.compare(MODELS, visits, group="subject")
    assert (result.verdict.recommended, by_group.verdict.recommended) == ("wiggly", "flat")
    text, gap = result.verdict.text, by_group.table.loc["wiggly"]
    assert text.startswith("The rows are not independent") and "Use " not in text
    assert (
        f"new subject, use flat: there wiggly is {-gap.elpd_diff:,.1f} ± {gap.dse:,.1f} elpd behind" in text
    )
    assert "known subject, use wiggly" in text and 'group="subject" (--group subject)' in text
    assert finding(result, "dependent_rows").severity == "warning"
    assert "dependent_rows" not in codes(by_group)


def test_a_choice_that_holds_is_said_to_hold(visits):
    text = wm.compare(["y ~ 1", "y ~ x"], visits).verdict.text
    assert "gives the same choice" in text and "Use y ~ x:" in text


def test_a_model_that_has_the_groups_raises_no_alarm(visits):
    assert "dependent_rows" not in codes(wm.compare(["y ~ x", "y ~ x + C(subject)"], visits))


def test_a_learner_that_memorises_the_groups_does_not_hide_them(visits):
    nearest = wm.Estimator(KNeighborsRegressor(3), "y ~ I(1000 * w) + x")
    result = wm.compare({"nearest": nearest, "line": "y ~ x"}, visits)
    assert result.verdict.recommended == "nearest"
    assert "new subject, use line" in result.verdict.text


def alarms_on_ten_groups(seed):
    rng, subject = np.random.default_rng(seed), np.repeat(range(10), 20)
    table = pd.DataFrame({"g": subject, "w": rng.normal(size=10)[subject], "y": rng.normal(size=200)})
    shuffled = table.assign(y=table.y + rng.permutation(np.linspace(-1, 1, 10))[subject]).sample(
        frac=1, random_state=0
    )
    bent = table.assign(y=table.y + table.w**2)
    results = wm.compare(["y ~ 1", "y ~ poly(w, 8)"], shuffled), wm.compare("y ~ poly(w, 1..8)", bent)
    return ["dependent_rows" in codes(result) for result in results]


def test_nor_does_a_polynomial_with_a_parameter_for_nearly_every_group():
    with_effects, with_a_real_curve = np.sum([alarms_on_ten_groups(seed) for seed in range(20)], axis=0)
    assert with_effects >= 16 and with_a_real_curve <= 2


def test_given_folds_are_judged_by_whether_they_keep_the_groups_apart(visits):
    assert "dependent_rows" in codes(wm.compare(MODELS, visits, cv=KFold(5, shuffle=True)))
    assert "dependent_rows" not in codes(wm.compare(MODELS, visits, cv=visits["subject"].to_numpy() % 5))


def test_crossed_groups_are_both_named(visits):
    rng = np.random.default_rng(1)
    item = rng.integers(15, size=len(visits))
    table = visits.assign(item=[f"i{each}" for each in item], y=visits.y + rng.normal(size=15)[item])
    messages = [f.message for f in wm.compare("y ~ x", table).findings if f.code == "dependent_rows"]
    assert sorted("item" in message for message in messages) == [False, True]


def test_gaps_and_repeated_row_labels_do_not_hide_the_column(visits):
    visits.iloc[3, visits.columns.get_loc("x")] = np.nan
    table = visits.assign(subject=visits.subject.where(np.arange(300) != 7)).set_axis([0, 1] * 150)
    assert "same subject" in wm.compare(MODELS, table).verdict.text


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%d %b %Y"])
def test_shuffled_dates_in_a_file_are_found(tmp_path, spelling):
    rng = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=150).strftime(spelling)
    table = pd.DataFrame(
        {"when": days, "x": rng.normal(size=150), "y": lfilter([1], [1, -0.8], rng.normal(size=150))}
    )
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "t.csv", index=False)
    assert "(--time when)" in wm.compare(["y ~ 1", "y ~ x"], tmp_path / "t.csv").verdict.text


def test_copies_are_left_out_together():
    rng = np.random.default_rng(3)
    x = rng.normal(size=30)
    table = pd.concat([pd.DataFrame({"x": x, "y": x + rng.normal(size=30)})] * 6)
    models = "y ~ poly(x, 1..8)"
    apart = wm.compare(models, table, group=table.index.to_numpy()).verdict.recommended
    result = wm.compare(models, table.assign(stamp=rng.random(180)))
    assert result.verdict.recommended != apart
    assert "only 30 of the 180 are distinct" in result.verdict.text
    assert f"really new, use {apart}" in result.verdict.text


@pytest.mark.filterwarnings("error")
def test_a_mess_in_other_columns_stops_nothing(visits):
    mess = {
        "lists": [[1]] * 300,
        "mixed": [1, "a", None, 2.5] * 75,
        "empty": np.nan,
        "nullable": pd.array([1, None, 3] * 100, "Int64"),
        "complex": 1j,
        "infinite": np.inf,
        "date": ["2020-01-01", "soon"] * 150,
        "exact": decimal.Decimal(1),
        "bins": pd.cut(visits.x, 6),
    }
    table = pd.concat([visits.assign(**mess), visits[["x"]].set_axis(["empty"], axis=1)], axis=1)
    assert "same subject" in wm.compare(MODELS, table).verdict.text
    assert "copies" in wm.compare(MODELS, pd.concat([table] * 2)).verdict.text


def test_evidence_refuses_groups_that_no_model_has(visits):
    with pytest.raises(wm.InputError, match=r"\(1\|subject\)"):
        wm.compare(["y ~ x", "y ~ x + C(subject)"], visits, goal="identify", group="subject")
    with_groups = wm.compare(
        ["y ~ C(subject)", "y ~ x + C(subject)"], visits, goal="identify", group="subject"
    )
    assert with_groups.verdict.recommended == "y ~ x + C(subject)"


def test_evidence_on_dependent_rows_is_qualified(visits):
    result = wm.compare(MODELS, visits, goal="identify")
    assert "overstate" in result.verdict.text
    assert "Use " not in result.verdict.text and "To predict, use" not in result.verdict.text
    assert "(1|subject)" in finding(result, "dependent_rows").remedy


def test_two_series_that_only_ever_rise_are_not_taken_for_a_sorted_table():
    x, y = np.random.default_rng(0).exponential(size=(2, 200)).cumsum(1)
    assert "dependent_rows" in codes(wm.compare("y ~ x", {"x": x, "y": y}))


def test_a_response_that_belongs_to_the_group_names_the_group_and_not_copies():
    rng, family = np.random.default_rng(0), np.repeat(range(40), 6)
    table = {"family": family, "girl": rng.integers(2, size=240), "income": rng.normal(size=40)[family]}
    assert "same family" in wm.compare("income ~ girl", table).verdict.text


def test_the_scorecard_and_stability_repeat_the_warning(visits):
    card, stable = wm.compare(MODELS, visits).score(), wm.stability(MODELS, visits, repeats=3, cv=3)
    for result, text in (card, card.verdict.text), (stable, stable.verdict):
        assert "dependent_rows" in codes(result)
        assert text.startswith("The rows are not independent") and "Use " not in text


def test_stacked_series_are_run_forward_within_each():
    rng, unit, step = np.random.default_rng(0), np.repeat(list("abcdefgh"), 30), np.tile(range(30), 8)
    y = np.repeat(rng.normal(0, 5, 8), 30) + lfilter([1], [1, -0.7], rng.normal(size=(8, 30))).ravel()
    models, table = ["y ~ 1", "y ~ unit"], {"unit": unit, "y": y}
    text = wm.compare(models, table).verdict.text
    assert "number the rows within each unit" in text and "gives the same choice" in text
    assert wm.compare(models, table, time=step).verdict.recommended == "y ~ unit"


def test_four_subjects_are_enough_where_the_column_says_so():
    rng, subject = np.random.default_rng(0), np.tile(range(4), 30)
    table = {"subject": subject, "age": 20.5 + subject, "y": subject % 2 * 2 + rng.normal(size=120)}
    assert "same subject" in wm.compare(["y ~ 1", "y ~ poly(age, 3)"], table).verdict.text
