"""AIC, AICc, BIC, R² and the training error, from maximum likelihood."""

from math import log, nan

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import Undefined
from whichmodel.core.facets import Fit
from whichmodel.core.findings import Finding, jacobian_finding
from whichmodel.core.quantities import QUANTITIES, SQUARED_ERROR
from whichmodel.core.record import Assessment, Scores
from whichmodel.core.target import Target
from whichmodel.criteria.setting import Setting


def sample_size(target: Target) -> int:
    """Counts say what their trials would, a row for each, so they get the same penalty."""
    return len(target) if target.trials is None else max(int(target.trials.sum()), 1)


def penalties(k: Floats, n: float) -> dict[str, Floats]:
    """For k parameters, by each criterion's key."""
    return {"aic": 2 * k, "aicc": 2 * k * n / np.where(n > k + 1, n - k - 1, nan), "bic": k * log(n)}


def assess(fit: Fit, setting: Setting) -> Assessment:
    likelihood = fit.maximum_likelihood
    assert likelihood is not None
    k, jacobian, y = likelihood.n_params, likelihood.jacobian, fit.target.values
    n = likelihood.sample_size or sample_size(fit.target)
    charged = {key: float(penalty) for key, penalty in penalties(np.array(k), n).items()}
    result = Assessment(
        {"n_params": k, "jacobian": jacobian} | dict.fromkeys(["log_lik", "r2", "train_mse", *charged], nan)
    )
    if jacobian:
        result.findings.append(jacobian_finding(jacobian, fit.target.response))
    try:
        maximum = likelihood.maximum()
    except Undefined as reason:
        result.findings.append(Finding(reason.code, str(reason), "warning"))
    else:
        result.values["log_lik"] = maximum.log_lik
        result.values |= {key: penalty - 2 * maximum.log_lik for key, penalty in charged.items()}
        if n <= k + 1:
            message = (
                f"AICc is undefined: {k:g} parameters need at least {k + 2:g} rows, and there are {n:g}."
            )
            result.findings.append(Finding("aicc_undefined", message))
        key = setting.basis.key if setting.basis else ""
        if maximum.pointwise is not None and charged.get(key, nan) >= 0:  # The rows share the penalty.
            result.scores[key] = Scores(charged[key] / len(fit.target) - 2 * maximum.pointwise)
    has_mean = fit.target.has_mean or (fit.target.censoring is None and SQUARED_ERROR in setting.wanted)
    if (
        y is not None
        and has_mean
        and QUANTITIES["r2"] in setting.wanted
        and (fitted := likelihood.fitted()) is not None
    ):
        squares = float(((y - fitted) ** 2).sum())
        result.values["train_mse"] = squares / len(y)
        if total := float(((y - y.mean()) ** 2).sum()):
            result.values["r2"] = 1 - squares / total
        else:
            result.findings.append(
                Finding("r2_undefined", "R² is undefined, since the response is constant.")
            )
    return result
