"""Files that earlier releases wrote open whole, and give what they gave then."""

import json
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from saving.kept.make import answers

import whichmodel as wm
from whichmodel.api.answers.kinds import KINDS
from whichmodel.storage.archive import FORMAT_VERSION

KEPT = Path(__file__).parent / "kept"


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "path", sorted(KEPT.glob("*/*.wm")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_kept_file_gives_what_it_gave(path, tmp_path):
    then, loaded = json.loads(path.with_suffix(".json").read_text()), wm.load(path)
    now = answers(loaded, path.with_name("new.csv"))
    assert now["printed"] == then["printed"]
    assert now["tables"].keys() == then["tables"].keys()
    for name, table in then["tables"].items():
        before, after = pd.DataFrame(**table), pd.DataFrame(**now["tables"][name])
        if name.startswith("predictions"):
            assert_predicted_alike(before, after)
        else:
            pd.testing.assert_frame_equal(after, before)
    loaded.report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text("utf-8").count("<img") == 1
    assert loaded.verdict.text.split()[0] in loaded.render()


def assert_predicted_alike(before, after):
    """The means follow from the stored draws. The way that quantiles are found may change."""
    assert after.index.equals(before.index) and after.columns.equals(before.columns)
    exact = [name for name in before if name == "mean" or "[" in name]
    np.testing.assert_allclose(after[exact].astype(float), before[exact].astype(float), rtol=2e-3, atol=2e-3)
    if "low" in before:
        errors = (after - before)[["median", "low", "high"]].abs().max(axis=1)
        assert (errors <= 0.2 * (before["high"] - before["low"])).all()


def test_the_present_format_has_a_kept_file_of_every_kind_with_its_fields():
    stored = {}
    for path in (KEPT / f"format-{FORMAT_VERSION}").glob("*.wm"):
        with zipfile.ZipFile(path) as archive:
            stored |= {
                kind: list(parts) for kind, parts in json.loads(archive.read("contents.json"))["objects"]
            }
    assert KINDS.keys() - stored.keys() == set()
    for name, kind in KINDS.items():
        if is_dataclass(kind.type):
            assert {field.name for field in fields(kind.type)} == set(stored[name]), name
