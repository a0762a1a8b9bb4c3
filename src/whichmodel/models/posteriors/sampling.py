"""Draws from any density: corrected proposals around its peak where they pass, and NUTS where they do not."""

import numpy as np

from whichmodel.core.errors import FitError
from whichmodel.models.density import Density
from whichmodel.models.posteriors.base import CHAINS, Sample
from whichmodel.models.posteriors.nuts import sample_nuts
from whichmodel.numerics.metropolis import independence_metropolis
from whichmodel.numerics.newton import Peaks

_HIGHEST_K, _HIGHEST_K_AT_LAST = 0.6, 0.7
_LONG, _PROBES = 50_000, 100
_AS_NORMAL = 0.05  # The sd of the log importance ratios, which bounds the shift of any mean, in its sds.
# Each try keeps one in so many proposals, from a t with so many degrees of freedom and so many per dimension.
_TRIES = ((1, 8, 2), (2, 8, 2), (4, 8, 0), (12, 5, 0))


def sample_from(density: Density, peak: Peaks, draws: int, rng: np.random.Generator) -> Sample:
    if not peak.points.size:
        return Sample(np.empty((draws, 0)), "exact")
    require_spread(density, peak)
    found = _where_normal(density, peak, draws, rng) or by_proposals(density, peak, draws, rng)
    return found or sample_nuts(density, peak, draws, rng)


def _where_normal(density: Density, peak: Peaks, draws: int, rng: np.random.Generator) -> Sample | None:
    """On a long table each proposal is dear, and a few can show that none would need correcting."""
    if len(density.rows.data) < _LONG:
        return None
    (centre,), (spread,) = peak.points, peak.spreads
    noise = rng.standard_normal((max(draws, _PROBES), len(centre)))
    points = centre + noise @ spread.T
    ratios = density(points[:_PROBES]) + (noise[:_PROBES] ** 2).sum(1) / 2
    return (
        Sample(points[:draws], "normal") if np.isfinite(ratios).all() and ratios.std() < _AS_NORMAL else None
    )


def require_spread(density: Density, peak: Peaks) -> None:
    if density.has_collapsed(peak.points[0]) and density.prior.size < len(density.rows.data):
        if density.coordinates.training.all_rows.extras:
            raise FitError(
                "its spread collapses to zero in some rows, such as a level with one row or with one value. "
                "Merge rare levels, or use fewer terms after the semicolon."
            )
        raise FitError(
            "its spread collapses to zero, because the fit is exact or many responses are tied. "
            "Use the normal family, or one for counts."
        )


def by_proposals(
    density: Density, peak: Peaks, draws: int, rng: np.random.Generator, strict: bool = True
) -> Sample | None:
    """Draws that fall short of the `strict` diagnostics may still do for the mean of a bounded function."""
    (centre,), (spread,) = peak.points, peak.spreads
    for thin, least_df, df_each in _TRIES:
        df = least_df + df_each * len(centre)
        run = independence_metropolis(density, centre, spread, df, CHAINS, draws // CHAINS, thin, rng)
        sample = Sample(run.points, "Metropolis")
        highest_k = _HIGHEST_K_AT_LAST if thin == _TRIES[-1][0] else _HIGHEST_K
        if (run.pareto_k < highest_k and sample.has_mixed()) if strict else sample.is_usable():
            return sample
        if run.better_proposal is None:
            break
        centre, spread = run.better_proposal
    return None
