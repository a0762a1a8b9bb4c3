"""What kind of model a statsmodels result is, and which kinds have no likelihood to compare."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from whichmodel.core.errors import InputError

_COUNT_FAMILIES = ("Binomial", "Poisson", "NegativeBinomial")
_ESTIMATING_EQUATIONS = ("GEE", "QIF", "GMM", "RLM", "QuantReg")


def is_a(model: Any, *names: str) -> bool:
    return any(kind.__name__ in names for kind in type(model).__mro__)


def glm_family(model: Any) -> str:
    return type(model.family).__name__ if is_a(model, "GLM") else ""


def title(model: Any) -> str:
    kind = type(model).__name__
    if kind != "GLM":
        return kind
    return f"{glm_family(model)} GLM with the {type(model.family.link).__name__.lower()} link"


def gives_probabilities(model: Any) -> bool:
    return (
        is_a(model, "DiscreteModel", "OrderedModel", "_ConditionalModel")
        or glm_family(model) in _COUNT_FAMILIES
    )


def response_of(model: Any) -> Any:
    """Of a series, with the first rows that only start it off."""
    if is_a(model, "MarkovAutoregression"):
        return np.asarray(model.data.orig_endog, np.float64)
    return np.asarray(model.data.endog if is_a(model, "TimeSeriesModel") else model.endog, np.float64)


def has_fixed_scale(model: Any) -> bool:
    return isinstance(getattr(model, "scaletype", None), float)


def require_likelihood(result: Any) -> None:
    if (model := getattr(result, "model", None)) is None:
        raise InputError(f"This statsmodels {type(result).__name__} is not fitted. Give its fit().")
    if getattr(model, "endog", None) is None:
        raise InputError("Its data were removed, so its rows are unknown. Fit it without remove_data().")
    if obstacle := next(_obstacles(result, model), None):
        raise InputError(f"This statsmodels {title(model)} {obstacle}")


def _obstacles(result: Any, model: Any) -> Iterator[str]:
    if is_a(model, *_ESTIMATING_EQUATIONS):
        yield (
            "solves estimating equations, which is at most a quasi-likelihood. Fit a model with a "
            "likelihood, or give its held-out predictions to wm.score."
        )
    if type(result).__name__.startswith(("L1", "Regularized")) or getattr(result, "regularized", False):
        yield "is regularised, so its parameters cannot be counted. Use priors in a formula, or an estimator."
    if (glm_family(model) in _COUNT_FAMILIES and result.scale != 1) or (
        glm_family(model) == "Tweedie" and model.family.eql
    ):
        yield "is a quasi-likelihood, which gives the data no probability. Use a negative binomial."
    if gives_probabilities(model) and not is_a(model, "MultinomialModel", "OrderedModel"):
        counts = model.endog * getattr(model, "n_trials", 1)
        if not np.allclose(counts, np.round(counts)):
            yield (
                "has shares or other fractions for its response, which makes it a quasi-likelihood. "
                "Give counts, of successes and failures if binomial, or use BetaModel."
            )
    if not hasattr(result, "params"):
        yield "does not list its parameters, so they cannot be counted. Leave it out."
    try:
        usable = np.isfinite(float(result.llf))
    except (AttributeError, NotImplementedError, TypeError):
        yield "has no likelihood. Give its held-out predictions to wm.score."
    else:
        if not usable:
            yield f"has a log-likelihood of {result.llf}. Fit it again, from other start values."
