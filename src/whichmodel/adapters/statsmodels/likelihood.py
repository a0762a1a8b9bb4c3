"""A statsmodels result's own maximum likelihood, with every parameter counted."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from whichmodel.adapters.statsmodels.kinds import gives_probabilities, has_fixed_scale, is_a, response_of
from whichmodel.adapters.statsmodels.restrictions import repeats_of, unscored_rows
from whichmodel.core.arrays import Floats
from whichmodel.core.facets import Maximum, MaximumLikelihood

_STATE_SPACE = ("MLEModel", "StateSpaceMLEModel")


@dataclass(eq=False)
class OwnLikelihood(MaximumLikelihood):
    found: Maximum
    n_params: float
    sample_size: float | None = None
    jacobian: float = 0.0

    def maximum(self) -> Maximum:
        return self.found


def own_likelihood(result: Any, log_slope: Floats | None) -> OwnLikelihood:
    """`log_slope` is what a transform of the response adds to each row."""
    model, total, rows = result.model, float(result.llf), None
    if has_free_scale(model):
        rows = _at_best_scale(result)
        total = float(rows.sum())
    with suppress(AttributeError, NotImplementedError):
        rows = _by_row(result) if rows is None else rows
    # A weighted row stands for several, so the rows' spread would not give the error of their total.
    if rows is None or repeats_of(model) is not None or not np.isclose(rows.sum(), total, rtol=1e-6):
        rows = None
    if log_slope is None:
        return OwnLikelihood(Maximum(total, rows), _count(result), _sample_size(result))
    log_slope = (
        log_slope * getattr(model, "freq_weights", 1) * (np.arange(len(log_slope)) >= unscored_rows(result))
    )
    found = Maximum(total + log_slope.sum(), None if rows is None else rows + log_slope)
    return OwnLikelihood(found, _count(result), _sample_size(result), float(log_slope.sum()))


def has_free_scale(model: Any) -> bool:
    return is_a(model, "GLM") and not (gives_probabilities(model) or has_fixed_scale(model))


def _at_best_scale(result: Any) -> Floats:
    """A GLM takes its dispersion from the residuals, which falls short of the maximum that AIC needs."""
    from scipy.optimize import minimize_scalar

    found = minimize_scalar(
        lambda log_scale: -_glm_rows(result, np.exp(log_scale)).sum(),
        bounds=np.log(result.scale) + np.array([-6, 3]),
        method="bounded",
    )
    return _glm_rows(result, np.exp(found.x))


def _glm_rows(result: Any, scale: float) -> Floats:
    model = result.model
    return model.freq_weights * model.family.loglike_obs(model.endog, result.mu, model.var_weights, scale)


def _by_row(result: Any) -> Floats:
    model = result.model
    if is_a(model, "GLM"):
        return _glm_rows(result, result.scale)
    if is_a(model, "WLS", "AutoReg"):
        weights = np.broadcast_to(getattr(model, "weights", 1.0), len(result.resid))
        squares = weights * np.asarray(result.resid) ** 2
        rows = -(np.log(2 * np.pi * squares.mean() / weights) + squares / squares.mean()) / 2
    else:
        rows = np.asarray(
            result.llf_obs if hasattr(result, "llf_obs") else model.loglikeobs(np.asarray(result.params))
        )
        rows = rows.reshape(len(rows), -1).sum(1)
    unscored = unscored_rows(result)
    return np.concatenate([np.zeros(unscored), rows[unscored - len(response_of(model)) :]])


def _count(result: Any) -> float:
    model = result.model
    if is_a(model, *_STATE_SPACE):  # It allows for fixed parameters, a concentrated scale and diffuse states.
        return float(result.df_model)
    if is_a(model, "GLMGam"):
        return float(np.sum(result.edf)) + has_free_scale(model)
    if is_a(model, "VAR"):
        return result.params.size + result.neqs * (result.neqs + 1) / 2
    count = np.size(result.params)
    if (constraints := getattr(result, "constraints", None)) is not None:
        count -= np.linalg.matrix_rank(constraints.coefs)
    if is_a(model, "RegressionModel", "GLM"):
        count -= model.exog.shape[1] - np.linalg.matrix_rank(model.exog)
    if is_a(model, "MixedLM") and result.freepat is not None:
        count = int(np.sum(result.freepat.get_packed(use_sqrt=False, has_fe=True) != 0))
    spread = is_a(model, "RegressionModel", "MixedLM", "AutoReg") or has_free_scale(model)
    return float(count + spread + (model.order if is_a(model, "GLSAR") else 0))


def _sample_size(result: Any) -> float | None:
    model = result.model
    if is_a(model, "PHReg"):  # Volinsky and Raftery (2000).
        return float(model.status.sum())
    if (weights := repeats_of(model)) is not None:
        return float((weights * getattr(model, "n_trials", 1)).sum())
    observed: Any = np.isfinite(np.reshape(response_of(model), (len(response_of(model)), -1))).any(axis=1)
    return (
        float(observed[unscored_rows(result) :].sum())
        if unscored_rows(result) or not observed.all()
        else None
    )
