"""CmdStanPy's fits, and the CSV files that CmdStan writes."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from whichmodel.adapters.saved import is_stan_csv
from whichmodel.adapters.spill import batches, scratch
from whichmodel.adapters.stored import Stored
from whichmodel.core.errors import InputError

_SETTING = re.compile(r"#\s*(\w+) = (.*?)( \(Default\))?\s*")
# The model, the minute, the chain, and a code for the run.
_CMDSTANR = re.compile(r"(.+?)(-\d{12})?-\d{1,3}-([0-9a-f]{6})")
_STATS = {"lp__": "lp", "divergent__": "diverging"}
_PREDICTIVE = ("y_rep", "yrep")


def read(fit: Any, asked: Sequence[str]) -> Stored:
    if type(fit).__name__ not in ("CmdStanMCMC", "CmdStanGQ"):
        raise InputError(f"A {type(fit).__name__} holds no posterior chains. Give the result of sample().")
    return _from_columns(fit.column_names, fit.draws().swapaxes(0, 1), asked)


def read_files(paths: Sequence[Path], asked: Sequence[str]) -> Stored:
    headers = {next(_lines(path), "") for path in paths}
    counts = {sum(1 for _ in _draws(path)) for path in paths}
    if len(headers) > 1 or len(counts) > 1 or not min(counts):
        raise InputError(
            f"The chains of {paths[0]} are empty, or differ in their columns or their length. "
            "Give the finished files of one run."
        )
    columns = headers.pop().strip().split(",")
    values = scratch((len(paths), counts.pop(), len(columns)))
    for chain, path in zip(values, paths, strict=True):
        lines = _draws(path)
        for some in batches(*chain.shape):
            chain[some] = np.loadtxt(itertools.islice(lines, some.stop - some.start), delimiter=",", ndmin=2)
    return _from_columns(columns, values, asked)


def run_of(path: Path) -> tuple[Path, object] | None:
    """What the chain files of one run share: their name up to the chain's number, and their settings."""
    if not is_stan_csv(path):
        return None
    settings = _settings(path)
    if from_r := _CMDSTANR.fullmatch(path.stem):
        return path.with_name(from_r[1]), (settings.get("model"), from_r[2], from_r[3])
    numbered = re.fullmatch(r"(.*?[^\d_.-]|.*\d(?=[_.-]))[_.-]?(\d{1,3})", path.stem)
    if not (numbered and settings.get("id", "").isdecimal()):
        return path, None
    # Files that are numbered but are all chain 1 are separate runs, unless one process wrote them.
    together = settings.get("num_chains", "1") != "1"
    run = settings.get("start_datetime") if together else int(numbered[2]) - int(settings["id"])
    return path.with_name(numbered[1]), (settings.get("model"), settings.get("file"), run)


def _settings(path: Path) -> dict[str, str]:
    """A key's first value, so that `file` is the data and not the output."""
    with path.open(encoding="utf-8", errors="replace") as file:
        found = [_SETTING.fullmatch(line) for line in itertools.takewhile(lambda line: line[0] == "#", file)]
    return {match[1]: match[2] for match in reversed(found) if match}


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8", errors="replace") as file:
        yield from (line for line in file if line[0] not in "#\n")


def _draws(path: Path) -> Iterator[str]:
    settings = _settings(path)
    if settings["method"] not in ("sample", "generate_quantities"):
        raise InputError(f"{path} comes from Stan's method {settings['method']}. Give the output of sample.")
    saved = settings.get("save_warmup") in ("1", "true") and settings.get("algorithm") != "fixed_param"
    warmup = math.ceil(int(settings["num_warmup"]) / int(settings["thin"])) if saved else 0
    return itertools.islice(_lines(path), 1 + warmup, None)


def _from_columns(columns: Sequence[str], values: Any, asked: Sequence[str]) -> Stored:
    """`values` is chains × draws × columns. A column is `a.2.1` in a file, and `a[2,1]` in CmdStanPy."""
    import xarray as xr

    from whichmodel.adapters.groups import read_groups

    groups: dict[str, dict[str, Any]] = {"posterior": {}, "sample_stats": {}, "posterior_predictive": {}}
    start = 0
    for name, run in itertools.groupby(columns, lambda column: re.split(r"[.\[:]", column)[0]):
        cells = list(run)
        shape = [int(size) for size in re.findall(r"\d+", cells[-1][len(name) :])]
        shape = shape if math.prod(shape) == len(cells) else [len(cells)]  # Tuples and complex numbers.
        # Stan's first index runs fastest.
        block = values[..., start : start + len(cells)].reshape(*values.shape[:2], *shape[::-1])
        dims = [f"{name}_dim_{axis}" for axis in range(len(shape))]
        array = xr.Variable(["chain", "draw", *dims[::-1]], np.asarray(block)).transpose(..., *dims)
        group = "posterior_predictive" if name in _PREDICTIVE else "posterior"
        groups["sample_stats" if name.endswith("__") else group][_STATS.get(name, name)] = array
        start += len(cells)
    attributes = {"inference_library": "stan"}
    return read_groups({name: xr.Dataset(group, attrs=attributes) for name, group in groups.items()}, asked)
