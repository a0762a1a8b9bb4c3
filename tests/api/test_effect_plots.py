import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from scipy.special import expit

import whichmodel as wm

ROWS = 150


@pytest.fixture(scope="module")
def table():
    """z follows x closely, so the raw data fall along x where its own effect rises."""
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, ROWS))
    z, site = x + rng.normal(0, 0.5, ROWS), np.tile(list("abc"), ROWS // 3)
    y = x - 2 * z + (site == "b") * (1 + x) + 0.5 * noise
    columns = {"x": x, "z": z, "site": site, "y": y, "size": np.exp(y / 3), "plot": np.arange(ROWS) % 10}
    columns |= {
        "count": rng.poisson(np.exp(y / 3)),
        "hours": rng.uniform(1, 3, ROWS),
        "dose": np.arange(ROWS) % 4,
    }
    columns |= {"grade": np.digitize(y + rng.logistic(size=ROWS), [-1, 1]), "died": rng.random(ROWS) > 0.3}
    return pd.DataFrame(columns).assign(day=pd.date_range("2024-01-01", periods=ROWS))


def plots(formula, table, **options):
    return wm.compare(formula, table, cv=2, **options).plot


def note(figure):
    return " ".join(figure.get_supxlabel().split())


def middle(column):
    return column.quantile(0.5, interpolation="lower")


def marks(ax):
    return [line.get_xydata() for line in ax.lines if line.get_fillstyle() == "none"]


def curves(ax):
    return [line.get_xydata() for line in ax.lines if line.get_fillstyle() != "none"]


def test_the_curve_band_and_points_are_those_of_least_squares(table):
    figure = plots("y ~ x + z", table).effects("x")
    design = np.column_stack([np.ones(ROWS), table["x"], table["z"]])
    beta, (squares,), *_ = np.linalg.lstsq(design, table["y"])
    points, band = figure.axes[0].collections
    partial = table["y"] - beta[2] * (table["z"] - middle(table["z"]))
    assert np.asarray(points.get_offsets()) == pytest.approx(np.column_stack([table["x"], partial]), abs=0.02)
    x, curve = curves(figure.axes[0])[0].T
    new = np.column_stack([np.ones(len(x)), x, np.full(len(x), middle(table["z"]))])
    assert curve == pytest.approx(new @ beta, abs=0.02)
    variance = squares / (ROWS - 3) * new[0] @ np.linalg.inv(design.T @ design) @ new[0]
    outline = band.get_paths()[0].vertices
    width = np.ptp(outline[outline[:, 0] == x[0], 1])
    assert width == pytest.approx(2 * stats.t(ROWS - 3).ppf(0.975) * variance**0.5, rel=0.06)
    assert "partial residuals" in note(figure)


def test_a_logged_response_is_adjusted_by_ratios(table):
    slope = np.linalg.lstsq(np.column_stack([np.ones(ROWS), table["x"], table["z"]]), np.log(table["size"]))[
        0
    ][2]
    points = plots("log(size) ~ x + z", table).effects("x").axes[0].collections[0].get_offsets()
    expected = table["size"] * np.exp(-slope * (table["z"] - middle(table["z"])))
    assert np.asarray(points[:, 1]) == pytest.approx(expected, rel=0.02)


def test_binned_shares_follow_the_true_effect_where_raw_shares_run_against_it():
    rng = np.random.default_rng(1)
    x = rng.uniform(-1.5, 1.5, 6000)
    z = x + rng.normal(0, 0.7, 6000)
    rows = pd.DataFrame({"x": x, "z": z, "y": rng.random(6000) < expit(x - 1.5 * z)})
    at, shares = marks(plots("y ~ x + z", rows).effects("x").axes[0])[0].T
    assert np.corrcoef(x, rows["y"])[0, 1] < -0.1
    assert shares == pytest.approx(expit(at - 1.5 * middle(rows["z"])), abs=0.07)


def test_with_no_other_predictor_the_marks_are_the_raw_shares(table):
    figure = plots("grade ~ site", table, family="ordinal").effects()
    shares = pd.crosstab(table["grade"], table["site"], normalize="columns")
    assert np.array([each[:, 1] for each in marks(figure.axes[0])]) == pytest.approx(shares.to_numpy())
    assert "adjusted" not in note(figure)


def test_classes_and_medians_have_intervals(table):
    ax = plots("site ~ died", table).effects().axes[0]
    share, rows = (table.query("died")["site"] == "a").mean(), table["died"].sum()
    half = 1.96 * (share * (1 - share) / rows) ** 0.5
    assert ax.collections[0].get_segments()[1][:, 1] == pytest.approx([share - half, share + half], abs=0.02)
    ax = plots("Surv(size, died) ~ site", table.assign(died=True), family="lognormal").effects().axes[0]
    logs = np.log(table["size"]).groupby(table["site"])
    error = (logs.var().mean() / 50) ** 0.5
    ends = np.log(ax.collections[1].get_segments()[0][:, 1])
    assert (ends - logs.mean()["a"]) / error == pytest.approx([-1.98, 1.98], abs=0.25)


def test_counts_of_successes_are_pooled_by_their_trials():
    rows = pd.DataFrame({"site": list("aaabbb"), "won": [1, 30, 0, 2, 10, 4], "lost": [9, 10, 0, 2, 30, 4]})
    (found,) = marks(plots("cbind(won, lost) ~ site", rows).effects().axes[0])
    assert found[:, 1] == pytest.approx([31 / 50, 16 / 52])


def test_an_interaction_gets_a_line_for_each_level_over_its_own_range(table):
    figure = plots("y ~ x * site", table).effects("x")
    assert [text.get_text() for text in figure.legends[0].texts] == ["site = a", "site = b", "site = c"]
    for line, (_, rows) in zip(curves(figure.axes[0]), table.groupby("site"), strict=True):
        assert line[:, 1] == pytest.approx(
            np.polyval(np.polyfit(rows["x"], rows["y"], 1), line[:, 0]), abs=0.05
        )
        assert line[[0, -1], 0] == pytest.approx([rows["x"].min(), rows["x"].max()], abs=0.15)


def test_of_many_predictors_the_most_influential_come_first():
    rng = np.random.default_rng(2)
    rows = pd.DataFrame(rng.normal(size=(80, 8)), columns=list("abcdefgh"))
    rows["y"] = rows @ np.array([0, 1, -8, 0, 2, 16, 4, -0.5]) + rng.normal(0, 0.1, 80)
    figure = plots("y ~ .", rows.assign(f=rows["f"] * 1e9)).effects()
    assert [ax.get_xlabel() for ax in figure.axes] == list("fcgebh")
    assert "6 of 8" in note(figure)


@pytest.mark.parametrize(
    ("formula", "family", "panels", "words"),
    [
        ("count ~ x + C(dose) + offset(log(hours))", "zi_poisson", ["x", "dose"], "means in bins"),
        ("Surv(size, died) ~ day + site", "weibull", ["day", "site"], "triangle"),
        ("censored(y, lower=min_y) ~ z + C(round(hours))", "normal", ["z", "hours"], "means in bins"),
        ("site ~ x + died", "categorical", ["x", "died"], "shares in bins"),
        ("y ~ s(z) + (x|plot)", "normal", ["z", "x"], "for a new group"),
    ],
)
def test_every_kind_of_model_has_curves_and_data(table, formula, family, panels, words):
    rows = table.assign(min_y=-0.5)
    figure = plots(formula, rows, family=family).effects()
    assert [ax.get_xlabel() for ax in figure.axes] == panels
    assert words in note(figure)
    for ax in figure.axes:
        assert np.isfinite(curves(ax)[0]).all()
        assert np.isfinite(marks(ax)[0]).all() if marks(ax) else len(ax.collections[0].get_offsets()) == ROWS


def test_effects_take_an_axis_and_refuse_what_they_cannot_draw(table):
    plot, figure = plots("y ~ x + site", table, group="plot"), Figure()
    ax = figure.subplots()
    assert plot.effects("site", ax=ax) is figure
    assert "rows to be independent" in " ".join(ax.texts[0].get_text().split())
    for options, words in [
        ({"ax": ax}, "2 panels"),
        ({"columns": "z"}, "Choose from x or site"),
        ({"columns": "x", "by": "x"}, "both"),
    ]:
        with pytest.raises(wm.InputError, match=words):
            plot.effects(**options)
