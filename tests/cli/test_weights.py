import json

import numpy as np
import pytest
from simulated import regression

from whichmodel.cli import main

MODELS = ["-m", "y ~ x", "-m", "y ~ ."]


@pytest.fixture
def files(tmp_path):
    table = regression("poisson", 30).assign(Freq=np.arange(30) % 3)
    table.loc[0, "y"] = -1  # It has no weight, so it must not rule out the families of counts.
    table.to_csv(tmp_path / "short.csv", index=False)
    long = table.loc[table.index.repeat(table["Freq"])].drop(columns="Freq")
    long.to_csv(tmp_path / "long.csv", index=False)
    return str(tmp_path / "short.csv"), str(tmp_path / "long.csv")


@pytest.mark.parametrize(
    ("command", "options", "key"),
    [
        ("compare", ["--family", "auto"], "models"),
        ("stability", ["--repeats", "3", "--folds", "2", "--jobs", "1"], "models"),
        ("study", ["--truth", "y ~ x", "--replicates", "3", "--jobs", "1"], "rates"),
    ],
)
def test_weights_give_the_result_of_the_repeated_table(capsys, files, command, options, key):
    def printed(*arguments):
        assert main([command, *arguments, *MODELS, *options]) == 0
        return capsys.readouterr().out

    weighted = json.loads(printed(files[0], "--weights", "freq", "--format", "json"))
    assert weighted[key] == json.loads(printed(files[1], "--format", "json"))[key]
    assert "from 20 weighted by Freq" in " ".join(printed(files[0], "--weights", "Freq").split())


def test_a_bad_weight_is_named_by_its_line(capsys, files):
    assert main(["compare", files[0], "-m", "x ~ z", "--weights", "y"]) == 2
    assert "'-1' in line 2, which is negative" in " ".join(capsys.readouterr().err.split())
