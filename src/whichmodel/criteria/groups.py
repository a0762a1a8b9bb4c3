"""Leave one group out by importance sampling, for a posterior that cannot be refitted."""

from dataclasses import dataclass, replace

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.facets import Fit, PosteriorDraws
from whichmodel.core.findings import Finding
from whichmodel.core.folds import Folds
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.progress import track
from whichmodel.core.quantities import LOG_SCORE
from whichmodel.core.record import Assessment, Scores
from whichmodel.core.wording import counted, listed
from whichmodel.criteria.repair import mender_for
from whichmodel.numerics.convergence import effective_size
from whichmodel.numerics.psis import k_threshold, psis_weights
from whichmodel.numerics.quadrature import log_sum

_BLOCK_ROWS = 512
_GROUPS_AT_ONCE = 2048  # More than this, and their rows are read in several passes.
# Plain importance sampling understates its own trouble when a group has effects of its own.
_DOUBTFUL_K = 0.5


@dataclass(frozen=True, eq=False)
class LeftOutGroups:
    """`elpd` is by row, and `k` by group. Each group's own effects may have been `integrated` out."""

    elpd: Floats
    k: Floats
    threshold: float
    integrated: bool = False


def assess(fit: Fit, draws: PosteriorDraws, folds: Folds) -> Assessment:
    assert folds.units is not None and folds.unit_names is not None
    source, groups, names = draws.log_likelihood(), folds.units, folds.unit_names
    found = _left_out(source, groups)
    if found.k.max() > _DOUBTFUL_K:
        found = with_effects_integrated(draws, groups) or found
    elpd, k = found.elpd, found.k
    high, mended = k > found.threshold, np.zeros(len(k), bool)
    if high.any() and (mender := mender_for(draws)) and mender.could_mend(high.sum()):
        for group in track(np.argsort(-k)[: high.sum()], "repair"):
            rows = np.flatnonzero(groups == group)
            if np.isnan(scores := mender.scores(rows, source.take(rows).sum(1))).any():
                break  # One group in doubt is enough to spoil the total.
            elpd[rows], mended[group] = scores, True
    failed = high & ~mended

    by_row = {"pareto_k": k, "unreliable": failed}
    scored = Scores(elpd, {name: np.asarray(values[groups], float) for name, values in by_row.items()})
    result = Assessment({LOG_SCORE.key: scored.total, "max_group_k": k.max()}, {LOG_SCORE.key: scored})
    message = "It cannot be refitted, so each group in turn was left out by importance sampling"
    message += ", with its own effects drawn from their population." if found.integrated else "."
    if mended.any():
        message += f" Moment matching mended {counted(mended.sum(), 'group')}: {listed(names[mended])}."
    result.findings.append(Finding("group_psis", message))
    if failed.any():
        result.doubts[LOG_SCORE.key] = f"Pareto k is too high in {counted(failed.sum(), 'group')}"
        message = (
            f"Pareto k is above {found.threshold:.2f} for {counted(failed.sum(), 'group')} "
            f"({listed(names[failed])}), so elpd_cv is unreliable and likely too high."
        )
        remedy = "Refit without each group, and pass the scores as wm.HeldOut(scores)."
        if not mender_for(draws):
            remedy = f"Pass a PyMC or Bambi model with its draws, or NumPyro's MCMC. Or r{remedy[1:]}"
        rows_in_doubt = tuple(fit.target.rows[failed[groups]])
        result.findings.append(Finding("high_k", message, "warning", rows=rows_in_doubt, remedy=remedy))
    return result


def with_effects_integrated(draws: PosteriorDraws, groups: Ints) -> LeftOutGroups | None:
    source = draws.for_new_groups(groups)
    return None if source is None else replace(_left_out(source, groups), integrated=True)


def _left_out(source: LogLikelihood, groups: Ints) -> LeftOutGroups:
    elpd, k = np.empty(source.rows), np.empty(groups.max() + 1)
    for first in range(0, len(k), _GROUPS_AT_ONCE):
        _score_groups(source, groups - first, elpd, k[first : first + _GROUPS_AT_ONCE])
    return LeftOutGroups(elpd, k, k_threshold(source.draws))


def _score_groups(source: LogLikelihood, groups: Ints, elpd: Floats, k: Floats) -> None:
    """Fill in groups 0 to len(k) − 1. The weights drop a whole group, and each row is scored alone."""
    wanted = (groups >= 0) & (groups < len(k))
    blocks = [
        slice(start, min(start + _BLOCK_ROWS, source.rows)) for start in range(0, source.rows, _BLOCK_ROWS)
    ]
    blocks = [rows for rows in blocks if wanted[rows].any()]
    sums = np.zeros((len(k), source.draws))
    for rows in blocks:
        np.add.at(sums, groups[rows][wanted[rows]], source.block(rows).T[wanted[rows]])
    r_eff = source.r_eff
    if r_eff is None:
        likelihoods = np.exp(sums.T - sums.max(1)).reshape(source.chains, -1, len(k))
        r_eff = float(np.median(np.nan_to_num(effective_size(likelihoods) / source.draws, nan=1.0)))
    weights, k[:] = psis_weights(sums.T, r_eff)
    scored = source.scored or source.block
    for rows in blocks:
        here = wanted[rows]
        with np.errstate(divide="ignore"):
            elpd[rows][here] = log_sum(np.log(weights[:, groups[rows][here]]) + scored(rows)[:, here])
