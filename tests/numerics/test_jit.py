"""These run in fresh processes, on a small kernel of their own."""

import os
import subprocess
import sys
from types import FunctionType, SimpleNamespace

import pytest

from whichmodel.numerics.kernels import jit

KERNEL = """
from whichmodel.numerics.kernels.jit import kernel

def total(values):
    return values[0] + values[1]

total.__module__ = "whichmodel.example"
total = kernel(total)
"""
SCRIPT = """
import logging, sys, numpy, example
sys.modules["whichmodel.example"] = example
logging.basicConfig(level=logging.INFO, stream=sys.stdout)
print(example.total(numpy.array([1.0, 2.0])))
print(example.total(numpy.array([3, 4])))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "example.py").write_text(KERNEL)

    def run(cache):
        folders = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(cache))
        return subprocess.check_output(
            [sys.executable, "-c", SCRIPT], cwd=tmp_path, env=os.environ | folders, text=True
        )

    return run


def test_only_the_first_run_compiles_and_says_so(run, tmp_path):
    cache = tmp_path / "cache"
    first = run(cache)
    assert first.count("compiling") == 1
    assert first.endswith("7\n")

    assert run(cache) == "3.0\n7\n"


def test_nowhere_to_write_is_no_obstacle(run, tmp_path):
    # A file in a folder's place stops even root.
    (tmp_path / "__pycache__").touch()
    assert "3.0" in run(tmp_path / "__pycache__")
    assert not list(tmp_path.rglob("*.nbi"))


def test_other_libraries_may_compile_functions_that_have_no_module():
    function = jit.numba.njit(FunctionType((lambda x: x + 1).__code__, {}))
    assert function.py_func.__module__ is None
    event = SimpleNamespace(data={"dispatcher": function})
    (announcer := jit._Announcer()).on_start(event)
    assert not announcer.said
