"""Evidence by importance sampling, from a normal approximation at the peak or, under a g-prior, at each g."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.sampling import Estimate
from whichmodel.models.density import Density
from whichmodel.models.evidence.g_prior import JointCauchy, cauchy_part, log_density_of_log_g
from whichmodel.numerics.importance import log_mean, relative_variance, shrunk_moments, tempered_weights
from whichmodel.numerics.newton import Expansion, Peaks
from whichmodel.numerics.quadrature import log_sum
from whichmodel.numerics.reweighting import is_light_tailed

_NODES, _LOG_G_RANGE, _NEGLIGIBLE = 17, (-8.0, 24.0), 10.0
# Each try has so many proposals, from a t with so many degrees of freedom and so many for each dimension.
_TRIES = ((400, 200, 2), (2000, 8, 2), (4000, 8, 0), (8000, 8, 0), *[(16_000, 8, 0)] * 4)
_LARGEST_ERROR = 0.1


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
        np.pad(cauchy.root @ density.coordinates.unwhiten[slopes], [(0, 0), (0, starts.shape[1] - size)])
        / cauchy.scale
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
    shares -= shares.max()  # They may be near 1e9, where their sum would lose digits.
    return peaks, shares - log_sum(shares)


@dataclass(frozen=True, eq=False)
class _Proposal:
    """A mixture of t distributions."""

    centres: Floats
    spreads: Floats
    log_shares: Floats

    def draw(self, count: int, df: float, rng: np.random.Generator) -> tuple[Floats, Ints, Floats]:
        """Points, the part that each came from, and its noise there."""
        parts = rng.choice(len(self.log_shares), count, p=np.exp(self.log_shares))
        noise = (
            np.sqrt(df / rng.chisquare(df, (count, 1)))
            * rng.standard_normal((self.centres.shape[1], count)).T
        )
        points = self.centres[parts]
        for part in np.unique(parts):
            points[parts == part] += noise[parts == part] @ self.spreads[part].T
        return points, parts, noise

    def log_density(self, points: Floats, df: float) -> Floats:
        size, densities = points.shape[1], []
        for share, centre, spread in zip(self.log_shares, self.centres, self.spreads, strict=True):
            squares = (((points - centre) @ np.linalg.inv(spread).T) ** 2).sum(1)
            densities.append(share - np.linalg.slogdet(spread)[1] - (df + size) / 2 * np.log1p(squares / df))
        constant = gammaln((df + size) / 2) - gammaln(df / 2) - size / 2 * np.log(df * np.pi)
        return log_sum(np.array(densities)) + constant

    def adapted(self, parts: Ints, noise: Floats, log_ratios: Floats) -> "_Proposal":
        """Every part moves alike, towards the weighted noise. Weights are tempered: a few may be huge."""
        weights = tempered_weights(log_ratios, 0.75)
        mean, root = shrunk_moments(noise, weights)
        shares = (np.bincount(parts, weights, len(self.log_shares)) + np.exp(self.log_shares)) / 2
        return _Proposal(self.centres + self.spreads @ mean, self.spreads @ root, np.log(shares + 1e-300))


def by_importance(density: Density, aim: float, rng: np.random.Generator) -> Estimate:
    """`aim` is a Monte Carlo error that is small enough."""
    peaks, log_shares = peaks_with_shares(density)
    proposal, size = _Proposal(peaks.points, peaks.spreads, log_shares), peaks.points.shape[1]
    if not size:
        return Estimate(float(density(peaks.points)[0]), 0.0, "exact")
    for count, least_df, df_each in _TRIES:
        points, parts, noise = proposal.draw(count, df := least_df + df_each * size, rng)
        ratios = density(points) - proposal.log_density(points, df)
        value, se = log_mean(ratios), float(np.sqrt(relative_variance(ratios) / count))
        light = np.isfinite(value) and is_light_tailed(ratios - value)
        # Heavy-tailed weights understate the error, so they must leave a smaller one.
        reliable = se < _LARGEST_ERROR * (1 if light else 0.5)
        if (light and se < aim) or (reliable and count == _TRIES[-1][0]) or not np.isfinite(value):
            break
        if relative_variance(ratios) > 1:
            proposal = proposal.adapted(parts, noise, ratios)
    return Estimate(value, se, "importance sampling", reliable)
