"""The evidence by importance sampling, from normal approximations at the peak or, under a g-prior, at each g."""

from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.sampling import Estimate
from whichmodel.models.density import Density
from whichmodel.models.evidence.g_prior import JointCauchy, cauchy_part, log_density_of_log_g
from whichmodel.numerics.importance import log_mean, relative_variance
from whichmodel.numerics.newton import Expansion, Peaks
from whichmodel.numerics.quadrature import log_sum
from whichmodel.numerics.reweighting import is_light_tailed

_NODES, _LOG_G_RANGE, _NEGLIGIBLE = 17, (-8.0, 24.0), 10.0
# Each try has so many proposals, from a t with so many degrees of freedom and so many for each dimension.
_TRIES = ((250, 200, 2), (4000, 8, 2), (16_000, 5, 0))
_ERROR_AIM, _LARGEST_ERROR = 0.01, 0.05


def peaks_with_shares(density: Density) -> tuple[Peaks, Floats]:
    """The parts of a mixture that is near the posterior, and the log of each one's weight."""
    density, starts = density.smoothed(), density.coordinates.rough_points()
    if (found := cauchy_part(density.prior)) is None:
        return density.peak(starts), np.zeros(1)
    (cauchy, slopes), size = found, density.coordinates.size
    assert isinstance(cauchy, JointCauchy)
    others = tuple(part for part in density.prior.parts if part[0] is not cauchy)
    rest = replace(density, prior=replace(density.prior, parts=others))
    to_slopes = (
        np.pad(density.coordinates.unwhiten[slopes], [(0, 0), (0, starts.shape[1] - size)]) / cauchy.scale
    )
    precision, log_g = to_slopes.T @ to_slopes, np.linspace(*_LOG_G_RANGE, _NODES)

    def given_g(points: Floats, nodes: Ints) -> Expansion:
        pull = np.exp(-log_g[nodes, None]) * (points @ precision)
        value = -((pull * points).sum(1) + len(slopes) * log_g[nodes]) / 2
        return rest.expansion(points) + Expansion(value, -pull, np.exp(-log_g[nodes, None, None]) * precision)

    points = np.tile(starts[density(starts).argmax()], (_NODES, 1))
    for _ in range(4):  # Close in on the values of g that hold the mass.
        peaks = rest.peaks(points, given_g)
        shares = np.nan_to_num(peaks.log_volumes + log_density_of_log_g(log_g), nan=-np.inf)
        first, last = np.flatnonzero(shares >= shares.max() - _NEGLIGIBLE)[[0, -1]]
        if log_g[1] - log_g[0] < np.sqrt(3 / len(slopes)) or last - first > _NODES // 2:
            break
        places = np.linspace(max(first - 1, 0), min(last + 1, _NODES - 1), _NODES)
        log_g, points = np.interp(places, range(_NODES), log_g), peaks.points[np.round(places).astype(int)]
    return peaks, shares - log_sum(shares)


def by_importance(density: Density, peaks: Peaks, log_shares: Floats, rng: np.random.Generator) -> Estimate:
    size = peaks.points.shape[1]
    if not size:
        return Estimate(float(density(peaks.points)[0]), 0.0, "exact")
    for count, least_df, df_each in _TRIES:
        points, log_proposal = _propose(peaks, log_shares, least_df + df_each * size, count, rng)
        ratios = density(points) - log_proposal
        value, se = log_mean(ratios), float(np.sqrt(relative_variance(ratios) / count))
        reliable = se < _LARGEST_ERROR and is_light_tailed(ratios - value)
        if reliable and se < _ERROR_AIM * (0.3 if count < 1000 else 1):
            break
    return Estimate(value, se, "importance sampling", reliable)


def _propose(
    peaks: Peaks, log_shares: Floats, df: float, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Points from the mixture of t distributions, with its log density."""
    size, parts = peaks.points.shape[1], rng.choice(len(log_shares), count, p=np.exp(log_shares))
    points = np.sqrt(df / rng.chisquare(df, (count, 1))) * rng.standard_normal((size, count)).T
    for part in np.unique(parts):
        points[parts == part] = peaks.points[part] + points[parts == part] @ peaks.spreads[part].T
    densities = []
    for share, centre, spread in zip(log_shares, peaks.points, peaks.spreads, strict=True):
        squares = (((points - centre) @ np.linalg.inv(spread).T) ** 2).sum(1)
        densities.append(share - np.linalg.slogdet(spread)[1] - (df + size) / 2 * np.log1p(squares / df))
    constant = gammaln((df + size) / 2) - gammaln(df / 2) - size / 2 * np.log(df * np.pi)
    return points, log_sum(np.array(densities)) + constant
