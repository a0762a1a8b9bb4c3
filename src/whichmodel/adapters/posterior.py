"""Draws from another library, as a candidate."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from whichmodel.adapters.fit import PosteriorFit
from whichmodel.adapters.registry import DRAWS, MODELS, adapter, library_of
from whichmodel.adapters.selection import names_in, select
from whichmodel.adapters.stored import Stored
from whichmodel.adapters.transformed import has_response, on_original_scale
from whichmodel.core.errors import InputError
from whichmodel.core.facets import Candidate, Fit, Needs
from whichmodel.core.wording import listed
from whichmodel.formulas.formula import Formula, parse


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Candidate):
    """A posterior that was sampled elsewhere. Wrap a fit in this only to give `var` or `response`.

    `fit` is an InferenceData or DataTree, a NumPyro or CmdStanPy fit, a log-likelihood array, a saved file,
    or a list of Stan's chain files. With its PyMC or Bambi `model`, a missing log-likelihood is computed,
    rows with a high Pareto k are mended, and there is evidence.

    `var` is one observed variable, `"a + b"` to sum two that share their rows (both are then left out
    together), or `["a", "b"]` to join their rows end to end. `response="log(y)"` says that the variable is
    that transform of y, which is then scored on its own scale.

    >>> import numpy as np, xarray as xr, whichmodel as wm
    >>> values = np.random.default_rng(0).normal(-1, 0.1, (2, 4, 500, 30))
    >>> dims = ("chain", "draw", "row")
    >>> log_lik = xr.Dataset({"height": (dims, values[0]), "weight": (dims, values[1])})
    >>> fit = xr.DataTree.from_dict({"log_likelihood": log_lik})
    >>> for var in ("height", "height + weight", ["height", "weight"]):
    ...     result = wm.loo(wm.Posterior(fit, var=var))
    ...     print(len(result.pointwise), round(result.elpd))
    30 -30
    30 -60
    60 -60
    """

    fit: Any
    model: Any = None
    _: KW_ONLY
    var: str | Sequence[str] | None = None
    response: str | None = None

    def __post_init__(self) -> None:
        if library_of(self.fit) in MODELS:
            raise InputError(
                "A PyMC or Bambi model needs its draws, as InferenceData or a DataTree. "
                "Give the pair (model, fit), or wm.Posterior(fit, model)."
            )
        names = self.var if isinstance(self.var, list | tuple) else [self.var or ""]
        if not all(isinstance(name, str) for name in names):
            raise InputError(f"var must be a variable's name or a list of names, not {self.var!r}.")
        if self.response is not None and not (
            isinstance(self.response, str) and len(self._formula.names) == 1
        ):
            raise InputError(
                f'response must be a transform of one column, such as "log(y)", not {self.response!r}.'
            )
        adapter(DRAWS, self.files[0] if self.files else self.fit)
        if self.model is not None:
            adapter(MODELS, self.model)

    def __repr__(self) -> str:
        return f"<Posterior: {self.describe()}>"

    @property
    def files(self) -> list[Path]:
        given = self.fit if isinstance(self.fit, list | tuple) else [self.fit]
        named = all(isinstance(file, str | os.PathLike) for file in given)
        return [Path(file).expanduser() for file in given] if named else []

    @property
    def _formula(self) -> Formula:
        return parse(f"{self.response} ~ 1")

    def needs(self, table: pd.DataFrame | None) -> Needs:
        known = self.response and table is not None and has_response(self._formula, table)
        return self._formula.needs(table) if known else Needs()

    def bind(self, table: pd.DataFrame | None, seed: int) -> Fit:
        read = adapter(DRAWS, self.files[0] if self.files else self.fit)
        draws: Stored = read(self.files or self.fit, names_in(self.var))
        if self.model is not None:
            draws = adapter(MODELS, self.model)(self.model, draws)
        if not draws.variables:
            raise InputError(
                "It holds no log-likelihood. Give a PyMC or Bambi model with it, as (model, fit), or store "
                "one: pm.compute_log_likelihood(fit) in PyMC, model.compute_log_likelihood(fit) in Bambi, "
                "or log_lik among the generated quantities in Stan."
            )
        if draws.density is not None:
            draws.density.seed = seed
        if self.response is not None:
            if len(names := list(select(draws.variables, self.var).variables)) > 1:
                raise InputError("response is the transform of one variable. Choose that with var.")
            draws = on_original_scale(draws, names[0], self._formula, table)
        return (draws.fit_class or PosteriorFit)(draws, self.var)

    def describe(self) -> str:
        source = listed(self.files) or f"{library_of(self.fit)} {type(self.fit).__name__}"
        model = "" if self.model is None else f", with its {library_of(self.model)} model"
        options = {"var": self.var, "response": self.response}
        return f"draws from {source}{model}" + "".join(f"; {key}: {v}" for key, v in options.items() if v)
