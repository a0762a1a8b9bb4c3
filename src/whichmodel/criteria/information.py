"""AIC, AICc, BIC and R², from maximum likelihood."""

from math import log
from typing import Protocol

from whichmodel.core.errors import Undefined
from whichmodel.core.findings import Finding
from whichmodel.core.fits import Fit, Maximised
from whichmodel.core.scores import Assessment
from whichmodel.criteria.setting import Setting


class _Needed(Fit, Maximised, Protocol): ...


def assess(fit: _Needed, setting: Setting) -> Assessment:
    k, y, trials = fit.n_params, fit.target.values, fit.target.trials
    # Counts say what their trials would, a row for each, so they get the same penalty.
    n = len(fit.target) if trials is None else max(int(trials.sum()), 1)
    result = Assessment({"n_params": k, "jacobian": fit.jacobian})
    if fit.jacobian:
        message = (
            f"The response is transformed, so the Jacobian ({fit.jacobian:+,.1f}) is "
            "added to every log score. "
            f"All figures are for {fit.target.response} itself."
        )
        result.findings.append(Finding("jacobian", message, numbers={"jacobian": fit.jacobian}))
    try:
        maximum = fit.maximum()
    except Undefined as reason:
        result.findings.append(Finding(reason.code, str(reason), "warning"))
        return result
    deviance = -2 * maximum.log_lik
    result.values |= {"log_lik": maximum.log_lik, "aic": deviance + 2 * k, "bic": deviance + k * log(n)}
    if n > k + 1:
        result.values["aicc"] = deviance + 2 * k * n / (n - k - 1)
    else:
        message = f"AICc is undefined: {k} parameters need at least {k + 2} rows, and there are {n}."
        result.findings.append(Finding("aicc_undefined", message))
    if maximum.fitted is not None and y is not None:
        if total := float(((y - y.mean()) ** 2).sum()):
            result.values["r2"] = 1 - float(((y - maximum.fitted) ** 2).sum()) / total
        else:
            result.findings.append(
                Finding("r2_undefined", "R² is undefined, since the response is constant.")
            )
    return result
