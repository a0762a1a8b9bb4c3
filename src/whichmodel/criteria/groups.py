"""Leave one group out by importance sampling, for a posterior that cannot be refitted."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax

from whichmodel.core.arrays import Bools, Floats, Ints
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
from whichmodel.numerics.reweighting import hardly_counts

_BLOCK_ROWS = 512
_GROUPS_AT_ONCE = 2048  # More than this, and their rows are read in several passes.
# Past this, it is worth looking for effects to integrate out.
_DOUBTFUL_K = 0.5
# A parameter that only one group informs makes its log-likelihood −χ²/2, whose third cumulant is −1.
_OWN_CUMULANT, _OWN_SKEWNESS = -0.5, -0.7


@dataclass(frozen=True, eq=False)
class LeftOutGroups:
    """`elpd` is by row. `k` and whether importance sampling `failed` are by group."""

    elpd: Floats
    k: Floats
    failed: Bools


def assess(fit: Fit, draws: PosteriorDraws, folds: Folds) -> Assessment:
    assert folds.units is not None and folds.unit_names is not None
    source, groups, names = draws.log_likelihood(), folds.units, folds.unit_names
    found = left_out(source, groups)
    if (
        integrated := draws.for_new_groups(groups)
        if found.k.max() > _DOUBTFUL_K or found.failed.any()
        else None
    ):
        draws, source = integrated, integrated.log_likelihood()
        found = left_out(source, groups)
    elpd, k = found.elpd, found.k
    high, mended = found.failed, np.zeros(len(k), bool)
    if high.any() and (mender := mender_for(draws)) and mender.could_mend(high.sum()):
        for group in track(np.argsort(np.where(high, -k, np.inf))[: high.sum()], "repair"):
            rows = np.flatnonzero(groups == group)
            if np.isnan(scores := mender.scores(rows, source.take(rows).sum(1))).any():
                break  # One group in doubt is enough to spoil the total.
            elpd[rows], mended[group] = scores, True
    failed = high & ~mended

    by_row = {"pareto_k": k, "unreliable": failed}
    scored = Scores(elpd, {name: np.asarray(values[groups], float) for name, values in by_row.items()})
    result = Assessment({LOG_SCORE.key: scored.total, "max_group_k": k.max()}, {LOG_SCORE.key: scored})
    message = "It cannot be refitted, so each group in turn was left out by importance sampling"
    message += ", with its own effects drawn from their population." if integrated else "."
    if mended.any():
        message += f" Moment matching mended {counted(mended.sum(), 'group')}: {listed(names[mended])}."
    result.findings.append(Finding("group_psis", message))
    if failed.any():
        result.doubts[LOG_SCORE.key] = f"Pareto k is too high in {counted(failed.sum(), 'group')}"
        message = (
            f"Importance sampling fails, by Pareto k or by the skew of its weights, for "
            f"{counted(failed.sum(), 'group')} ({listed(names[failed])}), "
            "so elpd_cv is unreliable and likely too high."
        )
        remedy = "Refit without each group, and pass the scores as wm.HeldOut(scores)."
        if not mender_for(draws):
            remedy = "Pass a PyMC or Bambi model with its draws, or refit without each group for wm.HeldOut."
        rows_in_doubt = tuple(fit.target.rows[failed[groups]])
        result.findings.append(Finding("high_k", message, "warning", rows=rows_in_doubt, remedy=remedy))
    return result


def left_out(source: LogLikelihood, groups: Ints) -> LeftOutGroups:
    count = groups.max() + 1
    found = LeftOutGroups(np.empty(source.rows), np.empty(count), np.empty(count, bool))
    for first in range(0, count, _GROUPS_AT_ONCE):
        some = slice(first, first + _GROUPS_AT_ONCE)
        _score_groups(source, groups - first, LeftOutGroups(found.elpd, found.k[some], found.failed[some]))
    return found


def _score_groups(source: LogLikelihood, groups: Ints, found: LeftOutGroups) -> None:
    """Fill in the groups from 0 that `found` has room for. The weights drop a whole group."""
    count = len(found.k)
    wanted = (groups >= 0) & (groups < count)
    blocks = [
        slice(start, min(start + _BLOCK_ROWS, source.rows)) for start in range(0, source.rows, _BLOCK_ROWS)
    ]
    blocks = [rows for rows in blocks if wanted[rows].any()]
    sums = np.zeros((count, source.draws))
    for rows in blocks:
        own = np.flatnonzero(wanted[rows])
        adding = sparse.csr_array((np.ones(len(own)), (groups[rows][own], own)), (count, len(groups[rows])))
        sums += adding @ source.block(rows).T
    r_eff = source.r_eff
    if r_eff is None:
        likelihoods = np.exp(sums.T - sums.max(1)).reshape(source.chains, -1, count)
        r_eff = float(np.median(np.nan_to_num(effective_size(likelihoods) / source.draws, nan=1.0)))
    weights, found.k[:] = psis_weights(sums.T, r_eff)
    heavy = (found.k > k_threshold(source.draws)) & ~hardly_counts(softmax(-sums, axis=1).max(1), found.k)
    # The tail of weights that are all but equal is that of their rounding errors.
    found.failed[:] = (heavy & (np.ptp(sums, axis=1) > 1)) | _has_own_parameter(sums)
    scored = source.scored or source.block
    for rows in blocks:
        here = wanted[rows]
        with np.errstate(divide="ignore"):
            found.elpd[rows][here] = log_sum(np.log(weights[:, groups[rows][here]]) + scored(rows)[:, here])


def _has_own_parameter(sums: Floats) -> Bools:
    """The draws then hardly reach the posterior without the group, yet Pareto k often passes them."""
    centred = sums - sums.mean(1, keepdims=True)
    cumulant = (centred * centred * centred).mean(1)
    return (cumulant < _OWN_CUMULANT) & (cumulant < _OWN_SKEWNESS * centred.var(1) ** 1.5)
