import io
import json

import numpy as np
import pandas as pd
import pytest
from simulated import regression

import whichmodel as wm
from whichmodel.cli import main

MODELS = ["-m", "y ~ x", "-m", "y ~ x + z", "--criteria", "aic,bic"]


@pytest.fixture
def table(tmp_path):
    regression().to_csv(tmp_path / "table.csv", index=False)
    return str(tmp_path / "table.csv")


def output(capsys, *arguments):
    assert main(arguments) == 0
    return capsys.readouterr().out


def test_study_passes_every_option_of_the_generator(capsys):
    options = "--polynomial -1,0,0.5 --x grid --x-range -1,2 --noise-mean -1 --noise-variance 2 --outliers 2 "
    options += "--outlier-side down "
    options += "--outlier-size 4 --sizes 20,40 --replicates 30 --criteria cv --folds 3 --seed 5 --format csv"
    printed = output(capsys, "study", "-m", "y ~ poly(x, 1..3)", *options.split())
    truth = wm.Polynomial(
        [-1, 0, 0.5],
        x="grid",
        x_range=(-1, 2),
        noise_mean=-1,
        noise_variance=2,
        outliers=2,
        outlier_size=4,
        outlier_side="down",
    )
    expected = wm.study(
        "y ~ poly(x, 1..3)", truth, sizes=[20, 40], replicates=30, criteria="cv", cv=3, seed=5
    )
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(printed)), expected.rates)


@pytest.mark.parametrize("truth", ["y ~ x + z", "y~z+x"])
def test_study_simulates_from_a_table(capsys, table, truth):
    options = ["--truth", truth, "--replicates", "3", "--format", "json"]
    found = json.loads(output(capsys, "study", table, *MODELS, *options))
    assert (found["truth"], found["sizes"]) == ("y ~ x + z", [80])


@pytest.mark.parametrize("guide", [[], ["--time", "z"]])
def test_stability_prints_what_the_library_gives(capsys, table, guide):
    printed = output(
        capsys, "stability", table, *MODELS, "--repeats", "5", "--train", "30", *guide, "--format", "csv"
    )
    expected = wm.stability(
        ["y ~ x", "y ~ x + z"],
        table,
        repeats=5,
        train=30,
        criteria=["aic", "bic"],
        time="z" if guide else None,
    )
    np.testing.assert_allclose(pd.read_csv(io.StringIO(printed), index_col=0), expected.table)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["study", *MODELS], "Give models and a truth"),
        (["study", *MODELS, "--polynomial", "1,x"], "--polynomial takes numbers"),
        (["study", *MODELS, "--polynomial", "1", "--sizes", "1.5"], "--sizes takes whole numbers"),
        (["study", "TABLE", *MODELS, "--truth", "y ~ x", "--outliers", "2"], "leave out --outliers"),
        (["study", "TABLE", *MODELS, "--truth", "line"], "Name a candidate"),
        (["stability", "TABLE"], "Give formulas"),
        (["stability", "TABLE", *MODELS, "--report", "TABLE"], "table.csv"),
    ],
)
def test_bad_input_exits_with_2(capsys, table, arguments, message):
    assert main([table if word == "TABLE" else word for word in arguments]) == 2
    assert message in capsys.readouterr().err
