"""NumPyro's MCMC, which keeps its model and data, so the log-likelihood can be computed."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import xarray as xr
from numpyro import handlers
from numpyro.distributions import Unit
from numpyro.infer import MCMC, log_likelihood

from whichmodel.adapters.groups import read_groups
from whichmodel.adapters.labelled import SAMPLE_DIMS, row_labels
from whichmodel.adapters.spill import batches, scratch
from whichmodel.adapters.stored import Observed, Stored
from whichmodel.core.errors import InputError
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.target import Target
from whichmodel.numerics.sources import as_log_likelihood


def read(mcmc: Any, asked: Sequence[str]) -> Stored:
    if not isinstance(mcmc, MCMC) or mcmc.last_state is None or getattr(mcmc.sampler, "model", None) is None:
        raise InputError("From NumPyro, give an MCMC that has been run on a model.")
    samples = {name: np.asarray(draws) for name, draws in mcmc.get_samples(group_by_chain=True).items()}
    model = handlers.substitute(mcmc.sampler.model, {name: draws[0, 0] for name, draws in samples.items()})
    args, kwargs = _data(mcmc)
    trace = handlers.trace(handlers.seed(model, 0)).get_trace(*args, **kwargs)
    sites = {name: site for name, site in trace.items() if site["type"] == "sample"}
    if summed_out := [name for name, site in sites.items() if not (site["is_observed"] or name in samples)]:
        raise InputError(
            f"There are no draws of {summed_out[0]}, so the log-likelihood cannot be computed. "
            "Compute it with that variable summed out, and give the array."
        )
    variables = {
        name: Observed(_target(site), cache(partial(_log_likelihood, mcmc, samples, site)))
        for name, site in sites.items()
        if site["is_observed"] and not isinstance(site["fn"], Unit)  # A Unit is a factor, not data.
    }
    extra = mcmc.get_extra_fields(group_by_chain=True)
    stats = {"diverging": extra["diverging"]} if "diverging" in extra else {}
    groups = {"posterior": _dataset(samples), "sample_stats": _dataset(stats)}
    return replace(read_groups(groups, ()), library="NumPyro", variables=variables)


def _data(mcmc: Any) -> tuple[Any, Any]:
    """What the model was run with. NumPyro has no public name for it."""
    return mcmc._args, mcmc._kwargs


def _dataset(arrays: dict[str, Any]) -> Any:
    return xr.Dataset(
        {
            name: ([*SAMPLE_DIMS, *(f"{name}_dim_{axis}" for axis in range(a.ndim - 2))], np.asarray(a))
            for name, a in arrays.items()
        }
    )


def _shape(site: dict[str, Any]) -> tuple[int, ...]:
    return tuple(site["fn"].log_prob(site["value"]).shape)


def _target(site: dict[str, Any]) -> Target:
    shape, y = _shape(site), np.asarray(site["value"], np.float64)
    if math.prod(shape) > y.size:
        raise InputError(
            f"{site['name']} has shape {y.shape}, but its distribution broadcasts it to {shape}, "
            "so each value was counted many times. Mend the shapes in the model."
        )
    rows, labelled = row_labels({f"dim_{axis}": size for axis, size in enumerate(shape)}, {})
    values = y.ravel() if y.size == len(rows) else None
    return Target(rows, site["name"], values, bool(site["fn"].support.is_discrete), labelled)


def _log_likelihood(mcmc: Any, samples: dict[str, Any], site: dict[str, Any]) -> LogLikelihood:
    chains, length = next(iter(samples.values())).shape[:2]
    flat = {name: draws.reshape(chains * length, *draws.shape[2:]) for name, draws in samples.items()}
    values = scratch((chains * length, math.prod(_shape(site))))
    args, kwargs = _data(mcmc)
    for some in batches(*values.shape):
        points = {name: draws[some] for name, draws in flat.items()}
        found = log_likelihood(mcmc.sampler.model, points, *args, parallel=True, **kwargs)
        values[some] = np.reshape(found[site["name"]], (-1, values.shape[1]))
    return as_log_likelihood(values.reshape(chains, length, -1))
