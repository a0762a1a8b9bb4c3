"""Averages over the effects that a new group could have."""

from collections.abc import Callable, Sequence

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.observations import Observations
from whichmodel.numerics.cubature import normal_rule
from whichmodel.numerics.quadrature import normal_nodes
from whichmodel.numerics.row_matrices import cholesky

_NODES_EACH = 5


def over_effects(function: Callable[..., Floats], predictors: Sequence[Floats], sd: Floats) -> Floats:
    """Where they enter the first predictor alone."""
    eta, *others = predictors
    nodes = zip(*normal_nodes(1 if not sd.any() else 7 if sd.max() < 1 else 21), strict=True)
    return sum((weight * function(eta + z * sd, *others) for z, weight in nodes), np.zeros(()))


def mean_over_effects(observations: Observations, predictors: Sequence[Floats], sd: Floats) -> Floats:
    """With normal errors, the effects are only more noise."""
    if not (observations.family.gaussian and sd.any()):
        return over_effects(observations.mean, predictors, sd)
    eta, log_sigma, *others = predictors
    return observations.mean(eta, np.log(np.hypot(np.exp(log_sigma), sd)), *others)


def over_joint_effects(
    function: Callable[..., Floats], predictors: Sequence[Floats], entered: Sequence[int], covariance: Floats
) -> Floats:
    """`covariance` is that of the effects on the predictors that they have `entered`, by draws × rows."""
    size, total = len(entered), np.zeros(())
    root = np.nan_to_num(cholesky(covariance.reshape(size, size, -1))).reshape(covariance.shape)
    for z, log_weight in zip(*normal_rule(_NODES_EACH, size), strict=True):
        moves = dict(zip(entered, np.einsum("ij...,j->i...", root, z), strict=True))
        total = total + np.exp(log_weight) * function(
            *(own + moves.get(i, 0) for i, own in enumerate(predictors))
        )
    return total
