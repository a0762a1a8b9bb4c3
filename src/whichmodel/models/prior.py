"""The joint prior: the user's distributions where stated, and defaults that ignore units elsewhere."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from whichmodel.core.arrays import Floats, Ints
from whichmodel.models.distributions import Distribution, LocationScale, Normal, Uniform
from whichmodel.models.families.base import Parameter
from whichmodel.models.stated import Stated
from whichmodel.models.training import Training
from whichmodel.numerics.least_squares import invert_triangle

DEFAULT_WIDTH = 2.5
STANDARD = Normal(0.0, 1.0)

_STEEPEST = 1e4

Part = tuple[Distribution, Ints]
Range = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Prior:
    """Independent `parts` on coordinates u, and then a distribution for each coordinate of the extras.

    The coefficients are `shift + basis @ u`, so each location-scale distribution is centred on zero. The
    coordinates in `default` have no stated prior, and are orthonormal on the training rows. On a log or
    probability link they have no part either: see `pseudo_rows.py`. `ranges` bound the extras' search.
    With several locations, each has a run of coefficients and of coordinates.
    """

    shift: Floats
    basis: Floats
    parts: tuple[Part, ...]
    default: Ints
    extras: tuple[Distribution, ...]
    ranges: tuple[Range, ...]
    orthonormal: bool  # Whether the coordinates are just the training rows' estimable columns, made so.

    @property
    def size(self) -> int:
        return self.basis.shape[1]

    def all_parts(self) -> list[Part]:
        return [*self.parts, *((extra, np.array([self.size + i])) for i, extra in enumerate(self.extras))]

    def log_density(self, points: Floats) -> Floats:
        with np.errstate(all="ignore"):
            terms = (part.log_density(points[..., where]).sum(-1) for part, where in self.all_parts())
            return sum(terms, np.zeros(points.shape[:-1]))

    def slope(self, points: Floats) -> Floats:
        slope = np.zeros_like(points)
        for part, where in self.all_parts():
            slope[..., where] = part.slope(points[..., where])
        return slope

    def widened(self, factor: float) -> "Prior":
        parts = tuple((part.widened(factor), where) for part, where in self.parts)
        return replace(self, parts=parts, extras=tuple(extra.widened(factor) for extra in self.extras))

    def smoothed(self) -> "Prior":
        parts = tuple((part.smoothed(), where) for part, where in self.parts)
        return replace(self, parts=parts, extras=tuple(extra.smoothed() for extra in self.extras))

    def held_at_centre(self, place: int) -> "Prior":
        """Without one coordinate, which stays at zero."""

        def renumbered(places: Ints) -> Ints:
            return places[places != place] - (places[places != place] > place)

        parts = tuple((part, own) for part, where in self.parts if len(own := renumbered(where)))
        return replace(
            self, basis=np.delete(self.basis, place, 1), parts=parts, default=renumbered(self.default)
        )

    def flat(self) -> "Prior":
        """The same coordinates with no prior, for maximum likelihood."""
        return replace(self, parts=(), extras=())


def build_prior(training: Training, stated: Stated) -> Prior:
    """Everything here comes from the training rows, so that held-out rows never shape a prior."""
    return joined(location_priors(training, stated))


def location_priors(training: Training, stated: Stated) -> list[Prior]:
    """One for each location, as if it were the only one."""
    extras, ranges = _of_extras(training, stated)
    return [
        replace(_of_location(training, stated.coefficients, centre), extras=extras, ranges=ranges)
        for centre in training.centres
    ]


def joined(priors: list[Prior]) -> Prior:
    if not priors[1:]:
        return priors[0]
    starts = np.cumsum([0, *(prior.size for prior in priors)])
    parts = tuple(
        (part, where + start)
        for prior, start in zip(priors, starts, strict=False)
        for part, where in prior.parts
    )
    return replace(
        priors[0],
        shift=np.concatenate([prior.shift for prior in priors]),
        basis=block_diag(*(prior.basis for prior in priors)),
        parts=parts,
        default=np.concatenate([prior.default + start for prior, start in zip(priors, starts, strict=False)]),
    )


def _of_location(training: Training, given: Mapping[int, Distribution], centre: float) -> Prior:
    root, unit = training.root, training.centre_and_unit[1]
    if given:  # The intercept leads the decomposition even when its prior is stated: that centres the slopes.
        leading, upper = training.independent(
            np.array([c for c in training.columns if c == 0 or c not in given], int)
        )
    else:
        leading, upper = training.estimable[0], training.estimable[1][:-1, :-1]
    kept = np.array(sorted({*leading.tolist(), *given}), int)
    forward, means = np.zeros((len(kept), len(kept))), np.zeros(len(kept))
    places, width = np.searchsorted(kept, leading), DEFAULT_WIDTH * unit
    forward[places[:, None], places] = upper / (np.sqrt(training.count) * width)
    sums = root[:, 0] @ root[:, kept]
    if training.design.intercept:
        forward[0], means[0] = sums / (training.count * width), centre / width
    else:  # Centred on the fit nearest to a constant, so that `0 + g` and `g` are one model.
        means[places] = sums[places] @ invert_triangle(upper) * centre / (np.sqrt(training.count) * width)

    default = np.flatnonzero([column not in given for column in kept.tolist()])
    groups: dict[Distribution, list[int]] = {}
    if training.family.link.has_units and len(default):
        groups[STANDARD] = default.tolist()
    for column, part in given.items():
        place = int(np.searchsorted(kept, column))
        mean, scale = (part.mean, part.scale) if isinstance(part, LocationScale) else (0, 1)
        as_written = (kept == column) - (column == 0) * training.all_rows.origin[kept]
        forward[place], means[place] = as_written / scale, mean / scale
        standard = replace(part, mean=0.0, scale=1.0) if isinstance(part, LocationScale) else part  # type: ignore[type-var]
        groups.setdefault(standard, []).append(place)

    basis = np.zeros((root.shape[1] - 1, len(kept)))
    basis[kept] = invert_triangle(forward)
    parts = tuple((part, np.array(where)) for part, where in groups.items())
    return Prior(basis @ means, basis, parts, default, (), (), orthonormal=not given)


def _of_extras(training: Training, stated: Stated) -> tuple[tuple[Distribution, ...], tuple[Range, ...]]:
    """One with a predictor has its usual prior at the mean of the rows."""
    priors, ranges = list[Distribution](), list[Range]()
    for extra, own in zip(training.family.extras, training.extra_bases, strict=True):
        if own.has_level:
            ranges.append(_range(extra, training))
            priors.append(stated.extras.get(extra.name) or extra.prior or Uniform(*ranges[-1]))
        priors += [Normal(0, DEFAULT_WIDTH)] * (own.size - own.has_level)
        ranges += [(-_STEEPEST, _STEEPEST)] * (own.size - own.has_level)
    return tuple(priors), tuple(ranges)


def _range(extra: Parameter, training: Training) -> Range:
    bounds = np.array(training.family.range_of(extra, training.all_rows.observations.values))
    low, high = extra.link.forward(bounds * (training.spread if extra.spread else 1))
    return low, high
