"""A model's density under other priors: wider ones, and one that holds a parameter at a point."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from whichmodel.adapters.density.base import Density, Free
from whichmodel.adapters.density.influence import is_same
from whichmodel.adapters.sampling import element_names
from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError
from whichmodel.core.sampling import Estimate
from whichmodel.core.wording import listed, suggestion
from whichmodel.numerics.marginal import log_marginal_density

# These are centred on 0, at the edge of their support.
_FOLDED = ("HalfNormal", "HalfCauchy", "HalfStudentT", "Exponential", "FoldedDistribution")
# The log density at 0 of a standard Laplace is −0.69, of a normal −0.92, and of a Cauchy −1.14.
_STANDARD = (-1.2, -0.65)
_FAR = 30.0  # On a log scale, this far out is as good as 0 or infinite.


def unnormalised(density: Density, names: Sequence[str]) -> str | None:
    if density.extras:
        return f"it has a {density.extra_term} ({listed(density.extras)})"
    return density.improper(names)


def to_widen(density: Density) -> list[Free]:
    """A uniform prior already spans its range. A non-centred effect gets its width from its scale."""
    roots = [free for free in density.free if free.root and free.distribution != "Uniform"]
    offsets = _non_centred(density, [free.name for free in roots if _is_standard(density, free.name)])
    return [free for free in roots if free.name not in offsets]


def widened(density: Density, roots: Sequence[Free], factor: float) -> Callable[[Floats], Floats]:
    """The log density with these priors stretched about their centres, in unconstrained coordinates."""
    natural = {name: draws[:1] for name, draws in density.natural.items()}
    centre = density.unconstrained(natural | {free.name: density.centre(free.name)[None] for free in roots})[
        0
    ]
    shift, scale = np.zeros(len(centre)), np.ones(len(centre))
    for free in roots:
        place, folded = density.layout.places[free.name], free.distribution in _FOLDED
        if folded and free.transformed:
            shift[place] = -math.log(factor)
        else:
            shift[place], scale[place] = (0 if folded else centre[place]) * (1 - 1 / factor), 1 / factor
    own = [density.layout.priors[free.name] for free in roots]
    parts = density.layout.extras, density.layout.priors, density.layout.rows
    rest = [span for part in parts for span in part.values() if span not in own]

    def log_density(points: Floats) -> Floats:
        return density.total(points, rest) + density.total(shift + scale * points, own) + np.log(scale).sum()

    return log_density


def _is_standard(density: Density, name: str) -> bool:
    place = density.layout.places[name]
    points = np.tile(density.points[0], (3, 1))
    points[:, place] = np.array([[0.0], [1], [-1]])
    peak, above, below = density.total(points, [density.layout.priors[name]]) / (place.stop - place.start)
    return bool(_STANDARD[0] < peak < _STANDARD[1] and np.isclose(above, below))


def _non_centred(density: Density, standard: Sequence[str]) -> set[str]:
    """Those that a scale multiplies: taking that to its limit is the same as setting them to 0."""
    places, rows = density.layout.places, list(density.layout.rows.values())

    def log_lik(values: dict[str, float]) -> Floats:
        point = density.points[:1].copy()
        for name, value in values.items():
            point[:, places[name]] = value
        return density.terms(point, lambda terms: np.hstack([terms[:, span] for span in rows]))

    found = set()
    for scale, limit in ((name, limit) for name in places for limit in (-_FAR, _FAR)) if standard else ():
        without = log_lik({scale: limit})
        idle = [z for z in standard if z != scale and is_same(log_lik({scale: limit, z: 0.0}), without).all()]
        if idle and is_same(log_lik(dict.fromkeys(idle, 0.0)), without).all():
            found.update(idle)
    return found


def log_density_ratio(density: Density, parameter: str, value: float) -> Estimate:
    """The ratio is the same in any coordinates, so it is taken in the unconstrained ones."""
    free, element = _locate(density, parameter)
    if not free.root or free.multivariate:
        raise InputError(
            f"The prior of {parameter} depends on other parameters, so its own density is unknown. "
            "Compare the models with and without it under goal='identify'."
        )
    if reason := unnormalised(density, [free.name]):
        raise InputError(f"There is no Bayes factor for {parameter}, since {reason}.")
    natural = {name: draws[:1].copy() for name, draws in density.natural.items()}
    natural[free.name].flat[element] = value
    point, place = density.unconstrained(natural), density.layout.places[free.name].start + element
    before = density.terms(point)[0, density.layout.priors[free.name]][element]
    if not np.isfinite([point[0, place], before]).all():
        raise InputError(f"{value:g} is not inside the range of {parameter}'s prior. Test a value that is.")
    direction = (np.arange(point.shape[1]) == place).astype(np.float64)
    after = log_marginal_density(
        density.points, density.log_density, direction, point[0, place], density.chains
    )
    return replace(after, value=after.value - before)


def _locate(density: Density, parameter: str) -> tuple[Free, int]:
    known: dict[str, tuple[Free, int]] = {}
    for free in density.free:
        names = element_names(free.name, list(free.axes))
        known |= {name: (free, element) for element, name in enumerate(names)}
        known |= {free.name: (free, 0)} if len(names) == 1 else {}
    if parameter not in known:
        raise InputError(
            f"The model has no free scalar parameter {parameter!r}. {suggestion(parameter, known)}"
        )
    return known[parameter]
