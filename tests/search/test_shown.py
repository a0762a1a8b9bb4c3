"""What a search prints, exports and draws."""

import json

import numpy as np
import pandas as pd
import pytest

import whichmodel as wm
from whichmodel.cli import main


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(80, 3)), columns=["a", "<b>$x$", "c"])
    return table.assign(y=table["a"] + table["<b>$x$"] + rng.normal(size=80), n=np.arange(80) % 3)


@pytest.mark.parametrize("model", ["y ~ .", "y"])
def test_the_command_gives_what_python_does(model, data, tmp_path, capsys):
    data.to_csv(file := tmp_path / "data.csv", index=False)
    options = ["--keep", "c", "a", "--folds", "3", "--weights", "n", "--format", "json"]
    assert main(["search", str(file), "-m", model, *options]) == 0
    printed = json.loads(capsys.readouterr().out)
    found = wm.search(model, data.loc[data.index.repeat(data["n"])].drop(columns="n"), keep=["c", "a"], cv=3)
    assert printed["terms"] == found.terms
    assert printed["honest"]["elpd"] == pytest.approx(found.honest.elpd)
    assert printed["importance"] == pytest.approx(found.importance.to_dict())
    assert [row["coefficient"] for row in printed["coefficients"]] == list(found.coefficients.index)


@pytest.mark.parametrize("model", ["y ~ .", "y"])
def test_the_report_draws_the_path_and_the_importances(model, data, tmp_path, browser):
    wm.search(model, data, cv=3).report(page := tmp_path / "report.html")
    text = page.read_text("utf-8")
    assert all(title in text for title in ("best score by size", "Importance of each", "Model-averaged"))
    assert "<b>$x$" not in text
    browser.check_report(page)


def test_the_figures_hold_the_results_numbers(data):
    found = wm.search("y ~ .", data)
    assert found.plot.path().axes[0].lines[0].get_ydata().tolist() == found.path["elpd_diff"].tolist()
    assert sorted(bar.get_width() for bar in found.plot.importance().axes[0].patches) == sorted(
        found.importance
    )
    assert found.table["elpd_diff"].tolist() == pytest.approx(np.log(found.weights() / found.weights().max()))
