"""A PyMC model with its draws. Its densities give the log-likelihood, repair, evidence and replicates."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from pymc.backends.arviz import find_constants, find_observations

from whichmodel.adapters import pymc_graph
from whichmodel.adapters.density.draws import computed, replicates
from whichmodel.adapters.density.fit import DensityFit
from whichmodel.adapters.labelled import row_labels
from whichmodel.adapters.pymc_density import ANOTHER_MODEL, PymcDensity
from whichmodel.adapters.stored import Observed, Stored
from whichmodel.core.errors import InputError
from whichmodel.core.target import Target
from whichmodel.core.wording import listed


def attach(model: Any, draws: Stored, posterior: Mapping[str, Any] | None = None) -> Stored:
    """`posterior` stands in for the stored one, where that is not of the model's own variables."""
    if not isinstance(model, pm.Model):
        raise InputError(f"Expected a PyMC model, not {type(model).__name__}.")
    pymc_graph.require_plain_likelihood(model)
    if model.potentials and not model.observed_RVs:
        raise InputError(
            f"Its likelihood is all in a Potential ({listed(p.name for p in model.potentials)}), which has "
            "no rows. Write it as a pm.CustomDist with observed data."
        )
    posterior = draws.groups.get("posterior", {}) if posterior is None else posterior
    if absent := [rv.name for rv in model.free_RVs if rv.name not in posterior]:
        raise InputError(f"The fit has no draws of {listed(absent)}. {ANOTHER_MODEL}")
    observations = _unchanged_data(model, draws.groups)
    targets = {rv.name: _target(model, rv, observations.get(rv.name)) for rv in model.observed_RVs}
    rows = {name: len(target) for name, target in targets.items()}
    density = PymcDensity(model, posterior, draws.groups.get("sample_stats", {}), rows)

    variables = dict(draws.variables)
    for name, target in targets.items():
        stored = variables.get(name) if name in draws.groups.get("log_likelihood", {}) else None
        chosen = stored or Observed(target, cache(partial(computed, density, name)), computed=True)
        if chosen.target.rows.equals(target.rows):
            drawn = None if target.values is None else replicates(density, name)
            target = replace(target, labelled=chosen.target.labelled)
            chosen = replace(chosen, target=target, replicates=chosen.replicates or drawn)
        else:  # It was stored under other labels, or in another order.
            known = target.censoring is None and not target.opaque
            chosen = replace(
                chosen, target=replace(chosen.target, discrete=target.discrete, opaque=not known)
            )
        variables[name] = replace(chosen, distribution=pymc_graph.distribution(model[name]))
    return replace(
        draws, library="PyMC", variables=variables, model=model, density=density, fit_class=DensityFit
    )


def _unchanged_data(model: Any, groups: Mapping[str, Any]) -> dict[str, Any]:
    """The model's observations. `pm.set_data`, as used for predictions, would make it another model."""
    observations = find_observations(model)
    for held, group in ((observations, "observed_data"), (find_constants(model), "constant_data")):
        for name, stored in groups.get(group, {}).items():
            if name in held and stored.dtype.kind in "biuf":
                now, then = np.ravel(held[name]).astype(float), np.ravel(stored).astype(float)
                if now.shape != then.shape or not np.allclose(now, then, 1e-6, 0, equal_nan=True):
                    raise InputError(f"The model's {name} is not the fit's. {ANOTHER_MODEL}")
    return observations


def _target(model: Any, rv: Any, y: Any) -> Target:
    y = np.asarray(model.rvs_to_values[rv].eval(mode="FAST_COMPILE") if y is None else y)
    shape = y.shape[: y.ndim - getattr(rv.owner.op, "ndim_supp", 0)]
    dims = model.named_vars_to_dims.get(rv.name) or ()
    sizes = {(dims[axis:] or [None])[0] or f"dim_{axis}": size for axis, size in enumerate(shape)}
    indexes = {dim: pd.Index(labels) for dim in sizes if (labels := model.coords.get(dim)) is not None}
    rows, labelled = row_labels(sizes, indexes)
    values = y.astype(np.float64).ravel() if y.size == len(rows) else None
    # A custom distribution is of floats unless its author says otherwise, even when it is one of counts.
    custom = pymc_graph.is_custom(rv)
    discrete = None if custom and not (y % 1).any() and "float" in rv.dtype else "float" not in rv.dtype
    censoring = None if values is None else pymc_graph.censoring(rv, y)
    return Target(rows, rv.name, values, discrete, labelled, censoring=censoring, opaque=custom)
