"""PSIS-LOO and WAIC, with the rows that defeat importance sampling mended."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from whichmodel.core.arrays import Bools, Floats
from whichmodel.core.errors import InputError
from whichmodel.core.findings import Finding
from whichmodel.core.fits import Fit, LeavesOut, Posterior
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.scores import Assessment, Scores
from whichmodel.core.wording import counted, named_rows
from whichmodel.criteria.repair import mender_for
from whichmodel.criteria.setting import Setting
from whichmodel.numerics.blocks import map_blocks
from whichmodel.numerics.psis import (
    LARGE_VARIANCE,
    NotFinite,
    PointwiseLoo,
    k_threshold,
    psis_loo,
    psis_weights,
)
from whichmodel.numerics.quadrature import log_sum

# The estimate of k has a standard error near 0.15, so a row of leverage 1 can slip under the threshold. Its
# variance cannot: that is at least ½.
_K_SLACK = 0.2


class _Needed(Fit, Posterior, Protocol): ...


def assess(fit: _Needed, setting: Setting) -> Assessment:
    source = fit.log_likelihood()
    try:
        rows = psis_loo(source)
    except NotFinite as cell:
        raise InputError(
            f"The log-likelihood is {cell.value} at draw {cell.draw} of "
            f"{named_rows(fit.target.rows[[cell.row]])}. "
            "Check that row for a missing or impossible value."
        ) from None
    if source.scored is not None:
        rows = _rescored(source, rows)
    threshold = k_threshold(source.draws)
    high = rows.pareto_k > threshold
    elpd, exact, moved = _mend(fit, rows, threshold)
    unreliable = high & ~exact & ~moved

    waic = (rows.lppd - rows.variance).sum()
    diagnostics = {"pareto_k": rows.pareto_k, "unreliable": unreliable}
    scores = Scores(elpd, {name: np.asarray(values, float) for name, values in diagnostics.items()})
    values = {
        "elpd_loo": scores.total,
        "p_loo": (rows.lppd - elpd).sum(),
        "max_k": rows.pareto_k.max(),
        "k_threshold": threshold,
        "elpd_waic": waic,
        "p_waic": rows.variance.sum(),
    }
    if not unreliable.any() and (sampled := ~(exact | moved)).any():
        values |= {"mcse_loo": np.linalg.norm(rows.mcse[sampled]), "min_ess": rows.ess[sampled].min()}
    result = Assessment(values, {"loo": scores})
    if isinstance(fit, LeavesOut):
        result.findings += _influential(fit, high & exact, fit.leave_out_method, threshold)
    result.findings += _influential(fit, moved, "mended by moment matching", threshold)
    if unreliable.any():
        result.findings.append(_unmended(fit, unreliable, rows.pareto_k, threshold))
        result.doubts["loo"] = f"Pareto k is too high in {named_rows(fit.target.rows[unreliable])}"
    if len(plain := fit.target.rows[~rows.smoothed & ~exact & ~moved]):
        message = (
            f"The log-likelihood is constant or tied in {named_rows(plain)}: "
            "plain importance sampling was used."
        )
        result.findings.append(Finding("unsmoothed", message, rows=tuple(plain)))
    if (rows.variance > LARGE_VARIANCE).any() and abs(waic - scores.total) > 1:
        result.findings.append(
            Finding("waic_unreliable", "WAIC is unreliable here, since single rows weigh so much. Trust LOO.")
        )
    return result


def _rescored(source: LogLikelihood, rows: PointwiseLoo) -> PointwiseLoo:
    """The weights undo what was fitted, and average what is scored. WAIC's variance becomes a covariance."""

    def block(some: slice) -> Floats:
        assert source.scored is not None
        fitted, scored = np.asarray(source.block(some), float), np.asarray(source.scored(some), float)
        with np.errstate(divide="ignore"):
            elpd = log_sum(np.log(psis_weights(fitted, source.r_eff or 1.0)[0]) + scored)
        covariance = ((fitted - fitted.mean(0)) * scored).sum(0) / (source.draws - 1)
        return np.array([elpd, log_sum(scored) - np.log(source.draws), covariance])

    elpd, lppd, covariance = np.hstack(map_blocks(block, source.rows, 64))
    return replace(rows, elpd=elpd, lppd=lppd, variance=covariance)


def _mend(fit: Fit, rows: PointwiseLoo, threshold: float) -> tuple[Floats, Bools, Bools]:
    """The scores, which of them came from a shortcut of the fit's own, and which from moving the draws."""
    k, (exact, moved) = rows.pareto_k, np.full((2, len(rows.elpd)), np.nan)
    doubtful = np.flatnonzero((k > threshold) | (rows.variance > LARGE_VARIANCE / 2))
    if len(doubtful) and isinstance(fit, LeavesOut):
        exact[doubtful] = fit.leave_out(doubtful)
    suspect = (k > threshold) | ((k > threshold - _K_SLACK) & (rows.variance > LARGE_VARIANCE))
    pending = np.flatnonzero(suspect & np.isnan(exact))
    if len(pending) and (mender := mender_for(fit)):
        for row in pending[np.argsort(-k[pending]), None]:
            moved[row] = mender.scores(row)
    mended = np.fmax(exact, moved)
    return np.where(np.isnan(mended), rows.elpd, mended), ~np.isnan(exact), ~np.isnan(moved)


def _influential(fit: Fit, mended: Bools, how: str, threshold: float) -> list[Finding]:
    if not len(labels := fit.target.rows[mended]):
        return []
    message = (
        f"LOO was {how} for {counted(len(labels), 'influential row')} with a high Pareto k: "
        f"{named_rows(labels)}."
    )
    return [Finding("mended", message, rows=tuple(labels), numbers={"threshold": threshold})]


def _unmended(fit: Fit, unreliable: Bools, k: Floats, threshold: float) -> Finding:
    labels = fit.target.rows[unreliable]
    message = (
        f"Pareto k is above {threshold:.2f} in {named_rows(labels)}, "
        "so elpd_loo is unreliable and likely too high."
    )
    if mender_for(fit):
        remedy = (
            "Repair failed or ran past its budget. Try a more robust model, "
            "tighter priors or cross-validation."
        )
    else:
        remedy = "Pass a PyMC or Bambi model with its draws to have such rows mended, or refit without each."
    numbers = {"max_k": float(k[unreliable].max()), "threshold": threshold}
    return Finding("high_k", message, "warning", rows=tuple(labels), numbers=numbers, remedy=remedy)
