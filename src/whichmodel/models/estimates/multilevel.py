"""The solution of a model with group terms or smooths, and the rows that only such a model has."""

from functools import partial

import numpy as np
from scipy.linalg import block_diag

from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.core.errors import Undefined
from whichmodel.core.estimates import Columns, from_draws
from whichmodel.models.estimates.plain import is_rigid, row_scores
from whichmodel.models.estimates.solution import Dispersion, Solution
from whichmodel.models.multilevel.components import (
    by_location,
    drawn_variances,
    likeliest_variances,
    named_variances,
)
from whichmodel.models.multilevel.conditional import Conditional
from whichmodel.models.multilevel.influence import fixed_scores
from whichmodel.models.multilevel.regression import Multilevel
from whichmodel.models.multilevel.state import MultilevelState
from whichmodel.numerics.standard_errors.base import ModelErrors
from whichmodel.numerics.standard_errors.clustered import Influence

_DEAR = 1e7  # The work of one conditional fit, of which the posterior takes dozens.
_NEAR_EDGE = np.log(100)  # The likelihood is so level there that the search stops short.


def multilevel_solution(state: MultilevelState) -> Solution:
    if state.plain.stated:
        return _posterior(state)
    try:
        maximum, restricted = state.maximum, state.restricted
    except Undefined:
        return _posterior(state)
    model, fit, errors = state.model, restricted.fit, restricted.errors
    influence = partial(_influence, model, fit, errors.matrix)
    dispersion = _dispersion(fit) if is_rigid(model.plain.training) else None
    basis = _basis(model) * ~_on_edge(model, maximum.extras)
    return Solution("maximum likelihood", maximum.parameters, basis, errors, influence, dispersion)


def _posterior(state: MultilevelState) -> Solution:
    model, own = state.model, state.draws
    points = np.hstack([own.dense[:, : len(model.coefficients.sd_of)], own.extras])
    draws, errors = np.hstack([own.fixed, model.extra_parameters(own.extras)]), ModelErrors.of_draws(points)
    influence = partial(_influence, model, model.posterior.mode.fit, errors.matrix)
    return Solution("posterior", draws.mean(0), _basis(model), errors, influence, draws=draws)


def _basis(model: Multilevel) -> Floats:
    return block_diag(model.coefficients.basis, *(own.basis for own in model.plain.training.extra_bases))


def _on_edge(model: Multilevel, extras: Floats) -> Bools:
    """For each coordinate, whether it is a constant that ran off to where the family is a simpler one."""
    training = model.plain.training
    flags = [False] * len(model.coefficients.sd_of)
    for extra, at, own in zip(training.extra_levels, extras, model.hyperparameters.extras, strict=True):
        has_limit = extra and extra.effect and extra.collapse is None
        is_constant = extra and extra.name not in training.all_rows.extras
        flags.append(bool(has_limit and is_constant and min(at - own.low, own.high - at) < _NEAR_EDGE))
    return np.array(flags, bool)


def _dispersion(fit: Conditional) -> Dispersion:
    """About each group's own mean."""
    df = len(fit.observations) - float(fit.shares_learned.sum())
    return Dispersion.of(fit.observations, fit.given.predictors(fit.mean), df)


def _influence(model: Multilevel, fit: Conditional, covariance: Floats, clusters: Ints) -> Influence:
    size, data = len(model.coefficients.sd_of), model.plain.training.data
    of_fixed, shared = fixed_scores(fit, size, clusters)
    locations, predictors = (
        model.layout.layers.locations,
        [each[0] for each in fit.given.predictors(fit.mean)],
    )
    columns = [data.location.matrix] * locations + [each.matrix for each in model.rows.extras.predictors]
    of_extras, own = row_scores(data, columns, predictors, clusters)[locations:], covariance[size:, size:]
    return Influence([of_fixed, *of_extras], block_diag(np.eye(size), own), block_diag(shared, 0 * own))


def smooths_and_variances(state: MultilevelState, solution: Solution) -> list[tuple[list[str], Columns]]:
    """A smooth has only its df. An sd, a correlation or an extra has the posterior's error and interval."""
    parts = []
    for curve, bends in zip(state.layout.curves, state.bends_learned, strict=True):
        names = by_location(state, curve.parameter, [curve.name])
        parts.append((names, {"df": np.full(len(names), 1 + bends / len(names))}))
    of_curves = {f"sd({curve.name})" for curve in state.layout.curves}
    drawn = {name: own for name, own in _drawn(state, solution).items() if name not in of_curves}
    if not drawn:
        return parts
    found = from_draws(np.array(list(drawn.values())))
    if solution.draws is None:
        likeliest = likeliest_variances(state)
        found["estimate"] = np.array([likeliest[name] for name in drawn])
        found["low"] = np.fmin(found["low"], found["estimate"])
        found["high"] = np.fmax(found["high"], found["estimate"])
    return [*parts, (list(drawn), found)]


def _drawn(state: MultilevelState, solution: Solution) -> dict[str, Floats]:
    if solution.draws is None and state.model.rows.work > _DEAR and state.restricted.is_sharp:
        return named_variances(
            state, *state.restricted.draws(state.plain.draws, state.plain.rng("variances"))
        )
    return drawn_variances(state)
