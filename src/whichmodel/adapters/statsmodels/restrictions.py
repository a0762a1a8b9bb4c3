"""Likelihoods that are of less than the whole response, and so meet only their like."""

import hashlib
from typing import Any

import numpy as np

from whichmodel.adapters.statsmodels.kinds import glm_family, is_a
from whichmodel.core.target import Restriction
from whichmodel.core.wording import listed


def restriction_of(result: Any) -> Restriction | None:
    model = result.model
    if is_a(model, "MixedLM") and result.method == "REML":
        # Even another coding of the same effects, or of the response, shifts it by a constant.
        columns = sorted(map(_digest, model.exog.T))
        what = f"a REML likelihood of {model.endog_names}, given fixed effects ({listed(model.exog_names)})"
        return Restriction(
            ("REML", _digest(model.endog), *columns), what, "Fit every MixedLM with reml=False."
        )
    if is_a(model, "PHReg"):
        return _partial(model)
    if is_a(model, "_ConditionalModel"):
        what = f"a conditional likelihood, given the totals of {len(np.unique(model.groups)):,} groups"
        return Restriction(("conditional", _sizes(model.groups)), what, "Condition all on the same groups.")
    if (weights := repeats_of(model)) is not None:
        what = f"a likelihood with weights that sum to {weights.sum():,.6g}"
        return Restriction(
            ("weights", _digest(weights)), what, "Give all the same weights, or repeat the rows."
        )
    if glm_family(model) == "Tweedie" and not model.endog.all():
        what = "a Tweedie likelihood, with a probability for 0 and a density elsewhere"
        return Restriction("Tweedie", what, "Compare them as estimators, by squared error.")
    return _of_a_series(result)


def repeats_of(model: Any) -> Any:
    """The weights that multiply each row's log-likelihood, or None. Those of a variance do, for counts."""
    weights = getattr(model, "freq_weights", 1)
    if glm_family(model) in ("Binomial", "Poisson", "NegativeBinomial"):
        weights = weights * model.var_weights
    return weights if np.any(weights != 1) else None


def unscored_rows(result: Any) -> int:
    """The first rows of a series, which only start it off."""
    model = result.model
    if is_a(model, "AutoReg"):
        return int(model.hold_back)
    if is_a(model, "VAR"):
        return int(result.k_ar)
    if is_a(model, "GLSAR", "MarkovAutoregression"):
        return int(model.order)
    return int(getattr(result, "loglikelihood_burn", 0))


def _of_a_series(result: Any) -> Restriction | None:
    model, remedy = result.model, "Give all the same differencing, or for AutoReg the same hold_back."
    orders = getattr(model, "order", None), getattr(model, "seasonal_order", None)
    d, seasonal = (order[1] if isinstance(order, tuple) else 0 for order in orders)
    how = f" (differencing d={d}" + f", D={seasonal}" * bool(seasonal) + ")" if d or seasonal else ""
    if how and model.simple_differencing:
        key = "differenced", d, seasonal, seasonal and model.seasonal_periods
        return Restriction(key, f"the likelihood of a differenced series{how}", remedy)
    if diffuse := getattr(result, "nobs_diffuse", 0):
        what = f"a diffuse likelihood, which starts from its {_first(diffuse)}{how}"
        return Restriction(("diffuse", diffuse), what, remedy)
    if not (rows := unscored_rows(result)):
        return None
    if is_a(model, "VAR"):
        remedy = "Fit them with VARMAX, which scores every row."
    elif not getattr(model, "enforce_stationarity", True):
        remedy = "Give all the same differencing, and leave enforce_stationarity on."
    return Restriction(("after", rows), f"a likelihood that leaves out its {_first(rows)}{how}", remedy)


def _partial(model: Any) -> Restriction:
    strata = (len(model.endog),) if model.strata is None else _sizes(model.strata)
    entry = None if model.entry is None else _digest(model.entry)
    within = f" within {len(strata):,} strata" * (len(strata) > 1)
    return Restriction(
        ("partial", model.ties, strata, entry),
        f"a partial likelihood of the order of events{within} ({model.ties} ties)",
        "Compare Cox models only with each other, on the same strata, entry times and ties.",
    )


def _first(rows: int) -> str:
    return "first row" if rows == 1 else f"first {rows:,} rows"


def _sizes(groups: Any) -> tuple[int, ...]:
    return tuple(sorted(np.unique(groups, return_counts=True)[1].tolist()))


def _digest(values: Any) -> str:
    """Whatever the order of the rows."""
    return hashlib.sha256((np.sort(np.asarray(values, np.float32)) + 0).tobytes()).hexdigest()
