"""Find an invertible move that makes draws from one density look like draws from another."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.numerics.importance import LogDensity, evaluate, log_mean, relative_variance
from whichmodel.numerics.psis import pareto_k
from whichmodel.numerics.stretch import Stretch, fit_stretch
from whichmodel.numerics.tilts import fit_tilt, tempering, terms

MOST_COORDINATES = 150
_FEWEST_TO_FIT = 250
_MORE_TO_FIT = 1500
_NOISE = 0.02
# Relative variances of the ratios at which a move is not started, and not improved.
_CLOSE_ENOUGH = 0.2
_PERFECT = 0.01


@dataclass(frozen=True, eq=False)
class Move:
    """Whiten some columns of the draws, stretch them, and map them to `offset + z @ matrix`."""

    columns: Ints
    centre: Floats
    whiten: Floats
    stretch: Stretch
    offset: Floats
    matrix: Floats

    def standardise(self, draws: Floats) -> tuple[Floats, Floats]:
        return self.stretch((draws[:, self.columns] - self.centre) @ self.whiten)

    def apply(self, draws: Floats) -> tuple[Floats, Floats]:
        """With the log Jacobian at each."""
        z, log_slope = self.standardise(draws)
        moved = draws.copy()
        moved[:, self.columns] = self.offset + z @ self.matrix
        return moved, log_slope + np.linalg.slogdet(self.matrix @ self.whiten)[1]

    def most_widened(self) -> Floats:
        relative = self.matrix @ self.whiten
        return np.linalg.eigh(relative @ relative.T)[1][:, -1]

    def after(self, shift: Floats, scale: Floats) -> Self:
        return replace(self, offset=self.offset + shift @ self.matrix, matrix=scale @ self.matrix)


@dataclass(eq=False)
class _Sample:
    """Draws to try moves on, and how many more trials the budget allows."""

    draws: Floats
    log_density: Floats
    other: LogDensity
    trials: int

    def log_ratios(self, move: Move) -> Floats:
        self.trials -= 1
        moved, log_jacobian = move.apply(self.draws)
        return evaluate(self.other, moved) + log_jacobian - self.log_density


def fit_move(
    draws: Floats, log_density: Floats, log_ratios: Floats, other: LogDensity, evaluations: int
) -> tuple[Move, float] | None:
    """A move towards `other` and the relative variance of its ratios; None if none is needed or possible."""
    if not _usable(log_ratios) or (move := _first_move(draws, log_ratios)) is None:
        return None
    moved = len(move.stretch.knots) > 0
    if not moved and relative_variance(log_ratios) < _CLOSE_ENOUGH and pareto_k(log_ratios) < 0.5:
        return None
    size, fitted = len(move.columns), None
    full = 8 * terms(size) <= len(draws)
    few = max(_FEWEST_TO_FIT, 8 * terms(size) if full else 30 * size)
    # A few draws settle a nearly normal target. The shape of any other needs more.
    for count in np.unique(np.minimum([few, max(few, _MORE_TO_FIT)], len(draws))).tolist():
        if evaluations < 2 * count:
            break
        some = np.linspace(0, len(draws) - 1, count, dtype=np.intp)
        sample = _Sample(draws[some], log_density[some], other, evaluations // count)
        move, ratios = _climb(move, sample, sample.log_ratios(move) if moved else log_ratios[some], full)
        moved, evaluations, variance = True, sample.trials * count, relative_variance(ratios)
        fitted = _with_margin(move, variance, full), variance
        if variance < _CLOSE_ENOUGH:
            break
    return fitted


def _climb(move: Move, sample: _Sample, log_ratios: Floats, full: bool) -> tuple[Move, Floats]:
    """Step to the fitted tilt's mean and covariance, or to those of a fraction of it, while that helps."""
    z = move.standardise(sample.draws)[0]
    fraction, gain = 1.0, np.inf
    while (
        sample.trials and gain > _NOISE and _usable(log_ratios) and relative_variance(log_ratios) > _PERFECT
    ):
        axes = move.matrix / np.linalg.norm(move.matrix, axis=0)
        linear, quadratic = fit_tilt(z, log_ratios, axes, move.most_widened(), full=full)
        curvatures, directions = np.linalg.eigh(quadratic)
        # Nearly flat directions are known too roughly to widen more than threefold in one step.
        curvatures = np.minimum(curvatures, 8 / 9)
        while sample.trials:
            precisions = 1 - fraction * curvatures
            shift = directions @ (fraction * linear @ directions / precisions)
            trial = move.after(shift, directions / np.sqrt(precisions) @ directions.T)
            ratios = sample.log_ratios(trial)
            if (gain := _gain(ratios, log_ratios)) > -_NOISE:
                break
            fraction /= 2.5
        if gain > 0:
            move, log_ratios = trial, ratios
        fraction = min(1.0, 2.5 * fraction)
    return move, log_ratios


def _gain(new: Floats, old: Floats) -> float:
    """The rise in a lower bound on the log evidence ratio, which only a perfect move attains."""
    power = tempering(old)
    return (log_mean(power * new) - log_mean(power * old)) / power


def _with_margin(move: Move, variance: float, full: bool) -> Move:
    """Too narrow a proposal misses mass and too wide a one only wastes draws, so misfit buys some width."""
    size, widest = len(move.columns), move.most_widened()
    where = np.eye(size) / np.sqrt(size) if full else np.outer(widest, widest) / 2
    return move.after(np.zeros(size), np.eye(size) + 0.6 * np.sqrt(1 - 1 / (1 + variance)) * where)


def _usable(log_ratios: Floats) -> bool:
    return bool(np.isfinite(log_ratios).mean() > 0.2 and log_ratios.max() < np.inf)


def _first_move(draws: Floats, log_ratios: Floats) -> Move | None:
    columns = _movable_columns(draws, log_ratios)
    centre = draws[:, columns].mean(axis=0)
    centred = draws[:, columns] - centre
    try:
        root = np.linalg.cholesky(centred.T @ centred / len(draws), upper=True)
    except np.linalg.LinAlgError:
        return None
    whiten = np.linalg.inv(root)
    return Move(columns, centre, whiten, fit_stretch(centred @ whiten, log_ratios), centre, root)


def _movable_columns(draws: Floats, log_ratios: Floats) -> Ints:
    """All of them if the draws can tell their covariance, else those that the ratios depend on most."""
    most = min(MOST_COORDINATES, len(draws) // 6)
    if draws.shape[1] <= most:
        return np.arange(draws.shape[1])
    z = (draws - draws.mean(axis=0))[np.argsort(log_ratios)] / (draws.std(axis=0) + 1e-300)
    ranks = np.linspace(-1, 1, len(z))
    return np.argsort(-((ranks @ z) ** 2) - (ranks @ z**2) ** 2 / 2)[:most]
