"""Maximum likelihood, and the reasons why there may be none."""

from dataclasses import dataclass

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.findings import Finding
from whichmodel.core.wording import listed
from whichmodel.models.density import Density
from whichmodel.models.families.base import SIGMA
from whichmodel.models.training import Training
from whichmodel.numerics.least_squares import invert_triangle
from whichmodel.numerics.newton import Peaks

PERFECT_FIT = Finding(
    "perfect_fit",
    "The fit is exact, so the likelihood has no maximum and there is no AIC or BIC. "
    "Either there are as many coefficients as rows, or the predictors determine the response.",
)
STALLED = Finding(
    "no_maximum", "The search for the maximum likelihood did not converge, so there is no AIC or BIC."
)


@dataclass(frozen=True, eq=False)
class Estimates:
    """`parameters` are the coefficients, then each extra on its link's scale.

    With an `obstacle` they are a limit: they predict, but give no AIC. Least squares needs no `peak`.
    """

    parameters: Floats
    obstacle: Finding | None = None
    peak: Peaks | None = None


def least_squares(training: Training) -> Estimates:
    kept, upper = training.estimable
    parameters, sigma = np.zeros(training.root.shape[1]), upper[-1, -1] / np.sqrt(training.count)
    parameters[kept] = invert_triangle(upper[:-1, :-1]) @ upper[:-1, -1]
    parameters[-1] = np.log(sigma) if sigma else -np.inf
    exact = sigma <= SIGMA.range[0] * training.centre_and_unit[1]
    return Estimates(parameters, PERFECT_FIT if exact else None)


def climb(likelihood: Density, starts: Floats) -> Estimates:
    coordinates, peak = likelihood.coordinates, likelihood.peak(starts)
    training, (point,), runaway = coordinates.training, peak.points, peak.next_steps[0, : coordinates.size]
    obstacle = None
    if not training.family.discrete:
        if likelihood.has_collapsed(point) or not training.estimable[1][-1, -1]:
            obstacle = PERFECT_FIT
    elif runaway.any() and np.abs(coordinates.data.location.matrix @ runaway).max() > 0.02:
        obstacle = _separation(training, coordinates.basis @ runaway)
    if not (obstacle or peak.converged[0]):
        obstacle = STALLED
    return Estimates(coordinates.parameters(point), obstacle, peak)


def _separation(training: Training, runaway: Floats) -> Finding:
    """Name the terms along which the likelihood rises for ever."""
    pull = (np.abs(runaway) * training.data.location.matrix.std(0))[1:]
    terms = [
        term for term, columns in training.design.terms.items() if pull[columns].sum() > 0.05 * pull.sum()
    ]
    return Finding(
        "separation",
        f"Separation: {listed(terms) or 'the intercept'} can predict some responses with certainty, so the "
        "likelihood has no maximum and there is no AIC or BIC. LOO stands, since the prior keeps it finite.",
    )
