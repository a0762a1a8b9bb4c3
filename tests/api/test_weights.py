"""Frequency weights, held to the table with its rows repeated and to statsmodels."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from matplotlib import pyplot
from scipy.special import expit
from simulated import codes, finding, regression, simulated_table
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, PredefinedSplit

import whichmodel as wm
from whichmodel.models.families import FAMILIES

CENSORABLE = ["normal", "student", "lognormal", "gamma", "weibull", "loglogistic", "beta"]
CASES = [(name, False) for name in FAMILIES] + [(name, True) for name in CENSORABLE]
MODELS = ["y ~ x", "y ~ x + z"]


def with_counts(table, seed=1):
    return table.assign(n=np.random.default_rng(seed).integers(0, 5, len(table)))


def repeated(table):
    return table.loc[table.index.repeat(table["n"])].drop(columns="n").reset_index(drop=True)


def assert_same(weighted, plain):
    pd.testing.assert_frame_equal(weighted.table, plain.table)
    np.testing.assert_allclose(weighted.pointwise, plain.pointwise, rtol=1e-9)
    assert (weighted.n, weighted.verdict.recommended) == (plain.n, plain.verdict.recommended)


def dependent(result):
    return [found.message for found in result.findings if found.code == "dependent_rows"]


@pytest.fixture
def table():
    return with_counts(regression(n=60))


@pytest.mark.parametrize(("family", "censored"), CASES)
def test_every_column_is_that_of_the_repeated_table(family, censored):
    text, table = simulated_table(family, np.random.default_rng(0), 60, censored)
    table, models = with_counts(table), [text, f"{text} + z"]
    weighted = wm.compare(models, table, family=family, weights="n")
    assert_same(weighted, wm.compare(models, repeated(table), family=family))
    assert not dependent(weighted)


@pytest.mark.parametrize(
    ("family", "peer"), [("bernoulli", sm.families.Binomial()), ("poisson", sm.families.Poisson())]
)
def test_the_maximum_is_that_of_statsmodels(family, peer):
    table = with_counts(regression(family))
    theirs = smf.glm("y ~ x + z", table, family=peer, freq_weights=table["n"]).fit()
    ours = wm.compare("y ~ x + z", table, family=family, weights="n").table.iloc[0]
    np.testing.assert_allclose(ours[["log_lik", "aic", "bic"]], [theirs.llf, theirs.aic, theirs.bic_llf])


@pytest.mark.parametrize(
    "options",
    [{"group": "g"}, {"time": "g"}, {"cv": "g"}, {"cv": 0.3}, {"cv": KFold(4)}, {"goal": "identify"}],
    ids=str,
)
def test_any_folds_split_the_repeated_rows(table, options):
    table = table.assign(g=np.arange(60) % 6)
    assert_same(
        wm.compare(MODELS, table, weights="n", **options), wm.compare(MODELS, repeated(table), **options)
    )


def test_group_terms_take_weights(table):
    table, models = table.assign(g=np.arange(60) % 6), ["y ~ x", "y ~ x + (1|g)"]
    assert_same(wm.compare(models, table, weights="n"), wm.compare(models, repeated(table)))


@pytest.mark.parametrize("form", [lambda splitter: list(splitter.split()), lambda splitter: splitter])
def test_splits_are_in_the_positions_of_the_table(table, form):
    table = table.assign(g=np.arange(60) % 3, x=table["x"].mask(table.index == 2))
    weighted = wm.compare(MODELS, table, weights="n", cv=form(PredefinedSplit(table["g"])))
    assert_same(weighted, wm.compare(MODELS, repeated(table), cv="g"))


@pytest.mark.parametrize(
    "form",
    [
        list,
        np.array,
        lambda n: n[::-1],
        lambda n: n.astype("Int64"),
        lambda n: n.astype("category"),
        lambda n: n.astype(str),
        lambda n: n * 0.1 * 10,
    ],
)
def test_weights_may_be_values(table, form):
    weighted = wm.compare(MODELS, table.drop(columns="n"), weights=form(table["n"]))
    assert_same(weighted, wm.compare(MODELS, repeated(table)))


def test_the_dot_leaves_the_weights_out(table):
    table = table.assign(g=np.arange(60) % 6)
    for weights in ("n", table["n"]):
        assert wm.compare("y ~ .", table, weights=weights, group="g").table["n_params"].item() == 4
    assert wm.compare("y ~ . + n - g", table, weights="n").table["n_params"].item() == 5
    assert table.attrs == {}


def test_auto_ignores_rows_that_never_occur():
    table = with_counts(regression("gamma", 40))
    table.loc[table["n"] == 0, "y"] = -1
    weighted = wm.compare("y ~ x", table, family="auto", weights="n")
    assert_same(weighted, wm.compare("y ~ x", repeated(table), family="auto"))


def test_estimators_get_the_repeated_rows(table):
    long, with_formula = repeated(table), wm.Estimator(Ridge(), "y ~ .")
    assert_same(wm.compare(with_formula, table, weights="n"), wm.compare(with_formula, long))
    plain = wm.compare(Ridge(), long, y="y")
    assert_same(wm.compare(Ridge(), table, y="y", weights="n"), plain)
    x = table[["x", "z"]].to_numpy()
    assert_same(wm.compare(Ridge(), x, y=table["y"], weights=table["n"].to_numpy()), plain)


def test_weights_that_add_up_to_the_length_of_the_table_still_count(table):
    table["n"] = [0, 2] * 30
    assert_same(wm.compare(Ridge(), table, y="y", weights="n"), wm.compare(Ridge(), repeated(table), y="y"))


def test_the_output_says_what_the_rows_stand_for(table, tmp_path):
    result, total = wm.compare(MODELS, table, weights="n"), table["n"].sum()
    words = f"{total} rows, from {(table['n'] > 0).sum()} weighted by n"
    assert f"on {words}" in result.summary().heading
    assert result.provenance()["Weights"] == words
    assert json.loads(result.render("json"))["n"] == total


def test_gaps_are_counted_both_ways(table):
    table = table.assign(n=3.0)
    table.loc[[4, 5], "x"], table.loc[7, "n"], table.loc[8, ["x", "n"]] = np.nan, np.nan, [np.nan, 0]
    for result in (wm.compare(MODELS, table, weights="n"), wm.Model("y ~ x").fit(table, weights="n")):
        assert [(found.message, found.rows) for found in result.findings if found.code == "missing_rows"] == [
            ("Left out 2 rows with a missing value: 2 in 'x'. Weighted by n, that is 6 rows in all.", (4, 5)),
            ("Left out 1 row with a missing value: 1 in 'n'.", (7,)),
        ]
    assert len(result.target) == 56 * 3


def test_a_message_names_a_row_once(table):
    table = table.assign(n=3, x=table["x"].abs().mask(table.index == 9, -1))
    with pytest.raises(wm.InputError, match=r"not a finite number in row 9\."):
        wm.compare("y ~ log(x)", table, weights="n")
    table.loc[9, "y"] = 60
    found = finding(wm.compare("y ~ z", table, weights="n"), "large_p_waic")
    assert found.rows == (9,) and "in row 9, so" in found.message


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (-1, "'-1' in row 3, which is negative.*write 0"),
        ("many", "'many' in row 3, which is not a number"),
        (np.inf, "in row 3, which is infinite"),
        (0.5, r"row 3, which is not whole.*y ~ x; sigma ~ offset\(-0.5 \* log\(`how many`\)\)"),
        (10**7, "add up to 10,000,059 rows, and the limit is 10,000,000"),
        (1e300, "the limit is 10,000,000"),
    ],
)
def test_a_bad_weight_is_named(table, value, message):
    table["how many"] = [1, 1, 1, value, *[1] * 56]
    with pytest.raises(wm.InputError, match=message):
        wm.compare(MODELS, table, weights="how many")


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([0] * 60, "every value of 'weights' is 0"),
        ([np.nan] * 60, "every value of 'weights' is missing"),
        (["few"] * 60, "'few' in row 0 .*not a number"),
        ([0.5] * 60, r"column w.*log\(w\)"),
        ([1] * 59, "one value for each row"),
        (2, "one value for each row"),
        ("m", "no column 'm'"),
    ],
)
def test_bad_weights_are_refused(table, weights, message):
    with pytest.raises(wm.InputError, match=message):
        wm.compare(MODELS, table, weights=weights)


def test_a_wide_table_is_refused_before_it_is_repeated():
    table = pd.DataFrame(np.ones((5, 100))).add_prefix("x")
    with pytest.raises(wm.InputError, match="Drop the columns"):
        wm.compare("x0 ~ x1", table, weights=[10**6] * 5)


@pytest.mark.parametrize(
    "fitted",
    [
        lambda table: wm.Model("y ~ x").fit(table),
        lambda table: smf.ols("y ~ x", table).fit(),
        lambda table: wm.HeldOut(-np.ones(60)),
        lambda table: wm.Posterior(-np.ones((200, 60))),
    ],
)
def test_models_fitted_elsewhere_are_refused(table, fitted):
    for data in (table, None):
        with pytest.raises(wm.InputError, match="cannot apply to other, fitted already"):
            wm.compare({"other": fitted(table)}, data, weights="n")


def test_one_fit_takes_weights(table):
    table.loc[table["n"].idxmax(), "z"] = np.nan
    fit, plain = wm.Model("y ~ .").fit(table, weights="n"), wm.Model("y ~ .").fit(repeated(table))
    pd.testing.assert_frame_equal(fit.summary(), plain.summary())
    assert wm.loo(fit).elpd == wm.loo(plain).elpd
    fits = {text: wm.Model(text).fit(table, weights="n") for text in MODELS}
    assert_same(wm.compare(fits), wm.compare(MODELS, repeated(table)))


def test_stability_takes_weights(table, tmp_path):
    weighted = wm.stability(["y ~ x", "y ~ ."], table, weights="n", repeats=5, cv=3, jobs=1)
    plain = wm.stability(["y ~ x", "y ~ ."], repeated(table), repeats=5, cv=3, jobs=1)
    pd.testing.assert_frame_equal(weighted.table, plain.table)
    pd.testing.assert_frame_equal(weighted.optimism, plain.optimism)
    assert "weighted by n" in weighted.summary().heading and not dependent(weighted)
    weighted.report(tmp_path / "report.html")
    assert "Weights" in weighted.provenance()


def test_a_study_takes_weights(table):
    options = {"replicates": 4, "criteria": ["aic", "cv"], "jobs": 1}
    weighted = wm.study(["y ~ x", "y ~ ."], "y ~ .", data=table, weights="n", **options)
    plain = wm.study(["y ~ x", "y ~ ."], "y ~ .", data=repeated(table), **options)
    pd.testing.assert_frame_equal(weighted.table, plain.table)
    pd.testing.assert_frame_equal(weighted.regret, plain.regret)
    assert "weighted by n" in weighted.provenance()["Truth"]
    with pytest.raises(wm.InputError, match="Pass that table"):
        wm.study(MODELS, wm.Polynomial([1, 2]), weights="n")


@pytest.mark.parametrize("family", ["normal", "bernoulli"])
def test_repeated_labels_break_nothing(family, tmp_path):
    table = with_counts(regression(family, 40)).rename(index="r{}".format)
    result = wm.compare(MODELS, table, weights="n")
    plain = wm.compare(MODELS, repeated(table))
    assert result.pointwise.index.tolist() == table.index.repeat(table["n"]).tolist()
    np.testing.assert_array_equal(result.pareto_k, plain.pareto_k)
    pd.testing.assert_frame_equal(result.score().table, plain.score().table)
    pd.testing.assert_frame_equal(result.check().table, plain.check().table)
    pd.testing.assert_frame_equal(result.predict(table), plain.predict(table))
    result.report(tmp_path / "report.html")
    assert [panel.title for panel in result.panels()] == [panel.title for panel in plain.panels()]
    pyplot.close("all")


def test_classes_are_scored_on_repeated_labels(table):
    table["y"] = pd.qcut(table["y"], 3, labels=list("abc")).astype(str)
    weighted = wm.compare(LogisticRegression(), table, y="y", weights="n")
    plain = wm.compare(LogisticRegression(), repeated(table), y="y")
    pd.testing.assert_frame_equal(weighted.score().table, plain.score().table)


def cross_tabulated(seed, between_sites):
    """Sorted by the response, with a number and a name for each line."""
    rng = np.random.default_rng(seed)
    site, x = rng.integers(12, size=2000), rng.integers(3, size=2000)
    y = rng.binomial(1, expit(x - 1.5 + between_sites * rng.normal(size=12)[site]))
    people = pd.DataFrame({"y": y, "site": [f"s{each}" for each in site], "x": x})
    table = people.value_counts().sort_index().reset_index(name="n")
    table = table.assign(line=table.index + 1, share=table["n"] / 2000)
    return table.assign(id=rng.permutation(len(table)), cell=[f"cell {each}" for each in table.index])


def measured(seed, between_sites):
    rng, table = np.random.default_rng(seed), with_counts(regression(n=200, seed=seed), seed + 100)
    site = rng.integers(12, size=200)
    y = table["y"] + between_sites * rng.normal(size=12)[site]
    return table.assign(y=y, site=[f"s{each}" for each in site], id=rng.permutation(200), n=3 * table["n"])


def by_category(seed, between_sites):
    return measured(seed, between_sites).assign(x=lambda table: table["x"] > 0).drop(columns="z")


def binary(seed, between_sites):
    return by_category(seed, 2 * between_sites).assign(y=lambda table: table["y"] > 0.5)


@pytest.mark.parametrize("make", [cross_tabulated, measured, by_category, binary])
def test_repeating_raises_no_alarm_but_real_groups_do(make):
    alarms = [dependent(wm.compare("y ~ x", make(seed, 0), weights="n")) for seed in range(20)]
    assert sum(map(bool, alarms)) <= 2
    result = wm.compare(["y ~ 1", "y ~ x"], make(0, 1), weights="n")
    (message,) = dependent(result)
    assert "12 values of site" in message and "y ~ x + (1|site)" in result.verdict.text


def test_weights_given_as_values_are_no_group():
    table = cross_tabulated(0, 0)
    table["n"] = 10 * (table["n"] // 10 + 1)
    assert "values of n" not in str(dependent(wm.compare("y ~ x", table, weights=table["n"].to_numpy())))


def test_a_time_is_still_found():
    rng = np.random.default_rng(0)
    y = np.convolve(rng.normal(size=304), np.ones(5), "valid")
    table = pd.DataFrame({"y": y, "day": np.arange(300), "n": rng.integers(1, 4, 300)})
    result = wm.compare("y ~ 1", table, weights="n")
    assert "dependent_rows" in codes(result) and "close in day" in dependent(result)[0]
