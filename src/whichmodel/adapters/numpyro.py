"""NumPyro's MCMC, which keeps its model and data, so the log-likelihood can be computed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import xarray as xr
from numpyro import handlers
from numpyro.infer import MCMC

from whichmodel.adapters import numpyro_sites as sites
from whichmodel.adapters.density.draws import computed, replicates
from whichmodel.adapters.density.fit import DensityFit
from whichmodel.adapters.groups import read_groups
from whichmodel.adapters.labelled import SAMPLE_DIMS, row_labels
from whichmodel.adapters.numpyro_density import NumpyroDensity
from whichmodel.adapters.stored import Observed, Stored
from whichmodel.core.arrays import Ints
from whichmodel.core.errors import InputError
from whichmodel.core.target import Target


def read(mcmc: Any, asked: Sequence[str]) -> Stored:
    if not isinstance(mcmc, MCMC) or mcmc.last_state is None or getattr(mcmc.sampler, "model", None) is None:
        raise InputError("From NumPyro, give an MCMC that has been run on a model.")
    samples = {name: np.asarray(draws) for name, draws in mcmc.get_samples(group_by_chain=True).items()}
    trace = partial(_trace, mcmc)
    first, last = (trace(partial(_drawn, samples, draw)) for draw in (0, -1))
    if summed_out := [name for name, site in first.items() if not (site["is_observed"] or name in samples)]:
        raise InputError(
            f"There are no draws of {summed_out[0]}, so the log-likelihood cannot be computed. "
            "Compute it with that variable summed out, and give the array."
        )
    observed = [name for name, site in first.items() if site["is_observed"] and not sites.is_factor(site)]
    if not observed and (factors := [name for name, site in first.items() if sites.is_factor(site)]):
        raise InputError(f"Its likelihood is all in a factor ({factors[0]}), which has no rows. Use obs=.")
    kept = {name: rows for name in observed if len(rows := sites.unmasked([first[name], last[name]]))}
    density = NumpyroDensity(trace, samples, kept)
    variables = {name: _observed(density, first[name], rows) for name, rows in kept.items()}
    extra = mcmc.get_extra_fields(group_by_chain=True)
    stats = {"diverging": extra["diverging"]} if "diverging" in extra else {}
    # Masked elements, such as those that obs_mask makes, wander freely and enter nothing.
    judged = {n: draws for n, draws in samples.items() if not (n in first and sites.is_masked(first[n]))}
    stored = read_groups({"posterior": _dataset(judged), "sample_stats": _dataset(stats)}, ())
    return replace(
        stored, library="NumPyro", variables=variables, model=mcmc, density=density, fit_class=DensityFit
    )


def _trace(mcmc: Any, value: Callable[[sites.Site], Any]) -> dict[str, sites.Site]:
    args, kwargs = _data(mcmc)
    model = handlers.substitute(
        mcmc.sampler.model, substitute_fn=lambda s: value(s) if s["type"] == "sample" else None
    )
    trace = handlers.trace(handlers.seed(model, 0)).get_trace(*args, **kwargs)
    return {name: site for name, site in trace.items() if site["type"] == "sample"}


def _drawn(samples: dict[str, Any], draw: int, site: sites.Site) -> Any:
    return samples[site["name"]][draw, draw] if site["name"] in samples else None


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


def _observed(density: NumpyroDensity, site: sites.Site, kept: Ints) -> Observed:
    name, target = site["name"], _target(site)
    if sites.is_scaled(site):
        raise InputError(
            f"The likelihood of {name} is scaled, by a subsample or by handlers.scale, so it is not that of "
            "its rows. Sample a model of all the rows, unscaled."
        )
    if len(kept) < len(target):  # The rest keep their positions as labels.
        target = replace(target.take(kept), labelled=True)
    # NumPyro's censored distributions draw values that are not censored.
    drawn = replicates(density, name) if target.values is not None and target.censoring is None else None
    distribution = type(sites.unwrapped(site["fn"])).__name__
    return Observed(target, cache(partial(computed, density, name)), drawn, True, distribution)


def _target(site: sites.Site) -> Target:
    shape, y = np.shape(sites.log_prob(site)), np.asarray(site["value"], np.float64)
    if math.prod(shape) > y.size:
        raise InputError(
            f"{site['name']} has shape {y.shape}, but its distribution broadcasts it to {shape}, "
            "so each value was counted many times. Mend the shapes in the model."
        )
    rows, labelled = row_labels({f"dim_{axis}": size for axis, size in enumerate(shape)}, {})
    values, discrete = y.ravel() if y.size == len(rows) else None, bool(site["fn"].support.is_discrete)
    censoring, opaque = sites.censoring(site), sites.is_handwritten(site)
    return Target(rows, site["name"], values, discrete, labelled, censoring=censoring, opaque=opaque)
