"""A Bambi model with its draws: the PyMC model inside it, and predictions for new rows."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import arviz
import bambi
import numpy as np
import pandas as pd
import xarray as xr
from bambi.utils import get_aliased_name
from pytensor.graph.traversal import ancestors

from whichmodel.adapters import pymc
from whichmodel.adapters.fit import Variables
from whichmodel.adapters.labelled import SAMPLE_DIMS
from whichmodel.adapters.stored import Observed, Stored
from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError
from whichmodel.core.facets import NewRows
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.predictive import Predictive
from whichmodel.core.sampling import Estimate
from whichmodel.formulas.categories import Category
from whichmodel.tables.labels import plain_event

# The families whose main parameter is the response's mean.
_MEAN_FAMILIES = (
    "gaussian",
    "t",
    "laplace",
    "bernoulli",
    "beta",
    "gamma",
    "wald",
    "poisson",
    "negativebinomial",
)


def attach(model: Any, draws: Stored, seed: int) -> Stored:
    if not isinstance(model, bambi.Model):
        raise InputError(f"Expected a Bambi model, not {type(model).__name__}.")
    if not model.built:
        (model := copy.copy(model)).build()
    try:
        sampled = _as_sampled(model, dict(draws.groups.get("posterior", {})))
    except KeyError as absent:
        raise InputError(f"The fit has no draws of {absent}. Give the model that was sampled.") from None
    draws = pymc.attach(model.backend.model, draws, seed, sampled)
    # Bambi numbers its rows afresh, but it keeps the table, with the user's labels.
    rows, variables = model.data.index, dict(draws.variables)
    for name, observed in variables.items():
        if len(rows) == len(observed.target) and not rows.equals(pd.RangeIndex(len(rows))):
            variables[name] = replace(observed, target=replace(observed.target, rows=rows, labelled=True))
    if _models_other_level(model):
        variables = {name: _complement(observed) for name, observed in variables.items()}
    return replace(draws, library="Bambi", variables=variables, fit_class=BambiFit, model=model)


class BambiFit(pymc.PymcFit):
    def __init__(self, stored: Stored, var: Variables, rounded: bool = False) -> None:
        super().__init__(stored, var, rounded)
        self.evidence, self.new_rows = BambiEvidence(self.draws), BambiNewRows(stored)


class BambiEvidence(pymc.PymcEvidence):
    def point_null(self, parameter: str, value: float) -> Estimate:
        if parameter in _centred(self._draws.stored.model):
            raise InputError(
                f"Bambi's prior is not for {parameter} itself, but for its value at the predictors' means. "
                "To test it, fit with center_predictors=False."
            )
        return super().point_null(parameter, value)


@dataclass(frozen=True, eq=False)
class BambiNewRows(NewRows):
    stored: Stored

    def predict(self, table: pd.DataFrame) -> Predictive:
        return BambiRows(self.stored, table)


@dataclass(frozen=True, eq=False)
class BambiRows(Predictive):
    stored: Stored
    table: pd.DataFrame

    def draws(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        model, posterior, table = self.stored.model, self.stored.groups["posterior"], self.table
        chains, length = (posterior.sizes[dim] for dim in SAMPLE_DIMS)
        chain, draw = np.divmod(np.arange(count) * chains * length // count, length)
        some = posterior.drop_dims("__obs__", errors="ignore").drop_vars(SAMPLE_DIMS, errors="ignore")
        some = some.isel(chain=xr.Variable("pick", chain), draw=xr.Variable("pick", draw)).rename(pick="draw")
        some = some.expand_dims(chain=[0]).assign_coords(draw=np.arange(count)).transpose(*SAMPLE_DIMS, ...)
        old = arviz.__version__.startswith("0.")
        fit = arviz.InferenceData(posterior=some) if old else xr.DataTree.from_dict({"posterior": some})
        try:
            model.predict(fit, kind="response", data=table, random_seed=int(rng.integers(2**31)))
        except (KeyError, ValueError) as error:
            raise InputError(f"Bambi cannot predict these rows: {error}") from error
        (drawn,) = (np.asarray(values[0], np.float64) for values in fit["posterior_predictive"].values())
        if drawn.shape != (count, len(table)):
            raise InputError("Its response has several values in each row, so it cannot be averaged.")
        parent = model.family.likelihood.parent
        known = model.family.name in _MEAN_FAMILIES and parent in fit["posterior"]
        means = np.asarray(fit["posterior"][parent][0]) if known else np.full_like(drawn, np.nan)
        return (1 - means, 1 - drawn) if _models_other_level(model) else (means, drawn)


def _centred(model: Any) -> dict[str, Any]:
    """The intercepts that were sampled with centred predictors, and the terms of each."""
    components = (part.component for part in model.backend.distributional_components.values())
    return {
        get_aliased_name(part.intercept_term): part.common_terms.values()
        for part in components
        if model.center_predictors and part.intercept_term and part.common_terms
    }


def _as_sampled(model: Any, posterior: dict[str, Any]) -> dict[str, Any]:
    """Undo what Bambi does after sampling: it uncentres the intercepts, and drops the groups' offsets."""
    for name, terms in _centred(model).items():
        for term in terms:
            slopes, means = posterior[get_aliased_name(term)], np.asarray(term.data).mean(0)
            own = [dim for dim in slopes.dims if dim not in posterior[name].dims]
            shift = slopes * xr.Variable(own, means.reshape([slopes.sizes[dim] for dim in own]))
            posterior[name] = posterior[name] + shift.sum(own)
    inner = model.backend.model
    for offset in inner.free_RVs:
        if offset.name not in posterior and (effect := offset.name.removesuffix("_offset")) != offset.name:
            others = [variable for variable in inner.named_vars.values() if variable.name != effect]
            (scale,) = (v for v in ancestors([inner[effect]], others) if v in others and v is not offset)
            posterior[offset.name] = posterior[effect] / posterior[scale.name]
    return posterior


def _models_other_level(model: Any) -> bool:
    """Of "no" and "yes", Bambi takes the first for the event. The likelihood is the same either way."""
    term = getattr(model, "response_term", None) or model.response_component.term  # Its name in Bambi 0.17.
    if model.family.name != "bernoulli" or term.name not in model.data:
        return False
    if (column := model.data[term.name].dropna()).dtype.kind in "fiub":
        return False
    levels = Category.of(term.name, column).levels
    return len(levels) == 2 and str(term.success) != (plain_event(levels) or levels[1])


def _complement(observed: Observed) -> Observed:
    def replicates() -> LogLikelihood:
        assert observed.replicates is not None
        source = observed.replicates()
        return replace(source, block=lambda rows: 1 - source.block(rows))

    assert observed.target.values is not None
    target = replace(observed.target, values=1 - observed.target.values)
    return replace(observed, target=target, replicates=replicates)
