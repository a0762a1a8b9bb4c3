"""Which file adapts which library.

Objects are recognised by the module of their type, so a library is imported only when its object arrives.
"""

import os
from collections.abc import Callable
from importlib import import_module
from typing import Any

from whichmodel.core.errors import InputError
from whichmodel.core.facets import Candidate

# Each library's adapter, as "file.function". Those of CANDIDATES give a candidate, and those of DRAWS give
# what `Posterior` chooses from. Those of MODELS add a model's own densities to its draws.
CANDIDATES = {
    "statsmodels": "statsmodels.candidate.adapt",
}
DRAWS = {
    "numpy": "arrays.read",
    "jax": "arrays.read",
    "jaxlib": "arrays.read",
    "h5py": "arrays.read",
    "zarr": "arrays.read",
    "dask": "arrays.read",
    "pathlib": "files.read",
    "arviz": "groups.read",
    "xarray": "groups.read",
    "numpyro": "numpyro.read",
    "cmdstanpy": "stan.read",
}
MODELS = {
    "pymc": "pymc.attach",
    "bambi": "bambi.attach",
}
ADAPTERS = CANDIDATES | DRAWS | MODELS


def is_fit(thing: object) -> bool:
    """Whether this is one model, though it may look like a dict or a tuple of them."""
    return library_of(thing) is not None or is_pair(thing)


def has_draws(thing: object) -> bool:
    """Whether this is a fit or a file to read a log-likelihood from, rather than the numbers themselves."""
    first = thing[0] if isinstance(thing, list) and thing else thing
    if isinstance(first, str | os.PathLike) or isinstance(thing, Candidate):
        return True
    return is_fit(thing) and DRAWS.get(library_of(thing) or "") != "arrays.read"


def library_of(thing: object) -> str | None:
    """The adapted library that the object's class, or the nearest of its base classes, comes from."""
    homes = (kind.__module__.partition(".")[0] for kind in type(thing).__mro__)
    return next((home for home in homes if home in ADAPTERS), None)


def adapter(table: dict[str, str], thing: object) -> Callable[..., Any]:
    if (library := library_of(thing)) not in table:
        wanted = "a PyMC or Bambi model" if table is MODELS else "a formula, a fitted model or a saved fit"
        hint = " The table goes after the models." if hasattr(thing, "columns") else ""
        raise InputError(f"Expected {wanted}, not {type(thing).__name__}.{hint}")
    file, function = table[library].rsplit(".", 1)
    return getattr(import_module(f"{__package__}.{file}"), function)


def is_pair(thing: object) -> bool:
    """Whether this is one model with its fit, rather than two models."""
    return isinstance(thing, tuple) and len(thing) == 2 and sum(library_of(t) in MODELS for t in thing) == 1
