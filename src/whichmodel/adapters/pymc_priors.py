"""A PyMC model's density under other priors: wider ones, and one that holds a parameter at a point."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pymc.distributions.distribution import support_point

from whichmodel.adapters.pymc_density import PymcDensity
from whichmodel.adapters.pymc_graph import distribution, is_root, unnormalised, widens
from whichmodel.adapters.sampling import element_names
from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError
from whichmodel.core.sampling import Estimate
from whichmodel.core.wording import suggestion
from whichmodel.numerics.marginal import log_marginal_density

# These are centred on 0, at the edge of their support.
_FOLDED = ("HalfNormal", "HalfCauchy", "HalfStudentT", "Exponential")


def widened(density: PymcDensity, factor: float) -> Callable[[Floats], Floats]:
    """The log density with each root prior stretched about its centre, in unconstrained coordinates."""
    model, natural = density.model, {rv: draws[:1] for rv, draws in density.natural.items()}
    roots = [rv for rv in model.free_RVs if is_root(rv, model) and widens(rv)]
    centre = density.unconstrained(natural | {rv: _centre(rv)[None] for rv in roots})[0]
    shift, scale = np.zeros(len(centre)), np.ones(len(centre))
    for rv in roots:
        place = density.places[rv]
        if distribution(rv) in _FOLDED and model.rvs_to_transforms[rv] is not None:
            shift[place] = -math.log(factor)
        else:
            fixed = 0 if distribution(rv) in _FOLDED else centre[place]
            shift[place], scale[place] = fixed * (1 - 1 / factor), 1 / factor

    def log_density(points: Floats) -> Floats:
        prior = density.log_root_prior(shift + scale * points) + np.log(scale).sum()
        return density.log_density_but_roots(points) + prior

    return log_density


def log_density_ratio(density: PymcDensity, parameter: str, value: float) -> Estimate:
    """The ratio is the same in any coordinates, so it is taken in the unconstrained ones."""
    model, (rv, element) = density.model, _locate(density, parameter)
    if not is_root(rv, model) or rv.owner.op.ndim_supp:
        raise InputError(
            f"The prior of {parameter} depends on other parameters, so its own density is unknown. "
            "Compare the models with and without it under goal='identify'."
        )
    if reason := unnormalised(model, [rv]):
        raise InputError(f"There is no Bayes factor for {parameter}, since {reason}.")
    natural = {other: draws[:1].copy() for other, draws in density.natural.items()}
    natural[rv].flat[element] = value
    point, place = density.unconstrained(natural), density.places[rv].start + element
    prior = density.batched(model.logp([rv], sum=False)[0].ravel(), mode="FAST_COMPILE")
    if not np.isfinite(point[0, place]) or not np.isfinite(before := prior(point)[0, element]):
        raise InputError(f"{value:g} is not inside the range of {parameter}'s prior. Test a value that is.")
    direction = (np.arange(point.shape[1]) == place).astype(np.float64)
    after = log_marginal_density(
        density.points, density.log_density, direction, point[0, place], density.chains
    )
    return replace(after, value=after.value - before)


def _locate(density: PymcDensity, parameter: str) -> tuple[Any, int]:
    model, known = density.model, dict[str, tuple[Any, int]]()
    for rv, draws in density.natural.items():
        shape = draws.shape[1:]
        dims = model.named_vars_to_dims.get(rv.name) or [None] * len(shape)
        axes = [pd.Index(model.coords.get(dim) or range(size)) for dim, size in zip(dims, shape, strict=True)]
        known |= {name: (rv, element) for element, name in enumerate(element_names(rv.name, axes))}
        known |= {rv.name: (rv, 0)} if math.prod(shape) == 1 else {}
    if parameter not in known:
        raise InputError(
            f"The model has no free scalar parameter {parameter!r}. {suggestion(parameter, known)}"
        )
    return known[parameter]


def _centre(rv: Any) -> Any:
    centre = np.asarray(support_point(rv).eval(mode="FAST_COMPILE"), np.float64)
    if distribution(rv) != "LogNormal":
        return centre
    return np.broadcast_to(
        np.exp(rv.owner.op.dist_params(rv.owner)[0].eval(mode="FAST_COMPILE")), centre.shape
    )
