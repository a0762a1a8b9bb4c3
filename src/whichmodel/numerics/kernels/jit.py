"""How the kernels are compiled: once, on first use, and kept on disk."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract"},  # Sums may be reordered, so they vectorise. NaN stays NaN.
    "error_model": "numpy",
}


def kernel(function: F, signatures: list[Any] | None = None) -> F:
    """Compile a function that Python calls.

    One that takes several types needs `signatures`, or processes that compile at once can spoil the cache.
    That is renewed when the function's own file changes, so keep a kernel's helpers in that file.
    """
    try:
        return cast(F, numba.njit(signatures, nogil=True, cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Neither the package's folder nor the user's cache folder can be written.
        return cast(F, numba.njit(signatures, nogil=True, **_OPTIONS)(function))


def helper(function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, numba.njit(function, **_OPTIONS))


def exact_helper(function: F) -> F:
    """A helper whose arithmetic stays in the order written."""
    return cast(F, numba.njit(function, **_OPTIONS | {"fastmath": {"contract"}}))


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause. Numba sends this event only when its cache has nothing to offer."""

    said = False

    def on_start(self, compiling: Any) -> None:
        if not self.said and str(compiling.data["dispatcher"].py_func.__module__).startswith("whichmodel."):
            self.said = True
            logging.getLogger("whichmodel").info(
                "First run: compiling the numerical kernels (a few seconds)."
            )

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
