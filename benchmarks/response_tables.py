"""For each family, a table from a true model with five numeric predictors, and that model's formula."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

PREDICTORS = ["x1", "x2", "x3", "x4", "x5"]
SLOPES, ZERO_SLOPES = np.array([0.4, -0.3, 0.2, 0.1, -0.1]), np.array([-0.5, 0.3, 0.0, 0.2, 0.4])
CENSORED = 0.3


def formula(family):
    right = " + ".join(PREDICTORS)
    left = {"betabinomial": "cbind(y, failures)"}.get(family, "y")
    left = "Surv(time, status)" if family in ("weibull", "loglogistic") else left
    return f"{left} ~ {right}" + f"; zi ~ {right}" * family.startswith(("zi_", "hurdle_"))


def simulate(family, rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, len(PREDICTORS)))
    return pd.DataFrame(x, columns=PREDICTORS).assign(**_response(family, x, rng))


def _response(family, x, rng):
    eta, rows = x @ SLOPES, len(x)
    mean, share = np.exp(1 + eta), expit(eta)
    match family:
        case "ordinal":
            classes = np.digitize(eta + rng.logistic(size=rows), [-1.5, -0.5, 0.5, 1.5])
            return {"y": pd.Categorical.from_codes(classes, list("abcde"), ordered=True)}
        case "categorical":
            utilities = np.column_stack([0 * eta, eta, x @ ZERO_SLOPES, 0.3 - x @ SLOPES[::-1]])
            classes = (utilities + rng.gumbel(size=(rows, 4))).argmax(axis=1)
            return {"y": pd.Categorical.from_codes(classes, list("abcd"))}
        case "beta":
            return {"y": rng.beta(10 * share, 10 * (1 - share))}
        case "betabinomial":
            trials = rng.integers(5, 30, rows)
            y = rng.binomial(trials, rng.beta(10 * share, 10 * (1 - share)))
            return {"y": y, "failures": trials - y}
        case "weibull":
            return _censored(mean * rng.weibull(1.5, rows), rng)
        case "loglogistic":
            return _censored(mean * np.exp(rng.logistic(size=rows) / 2), rng)
        case "negbinomial1":
            return {"y": rng.negative_binomial(mean / 1.5, 1 / 2.5)}
    kind, _, base = family.partition("_")
    rest = {
        "poisson": lambda: stats.poisson(mean),
        "negbinomial": lambda: stats.nbinom(2, 2 / (2 + mean)),
        "gamma": lambda: stats.gamma(3, scale=mean / 3),
        "lognormal": lambda: stats.lognorm(0.6, scale=mean),
    }[base]()
    y = rest.ppf(rng.uniform(rest.cdf(0) if kind == "hurdle" else 0, 1, rows))
    y = np.where(rng.random(rows) < expit(x @ ZERO_SLOPES - 1), 0, y)
    return {"y": y.astype(int) if base in ("poisson", "negbinomial") else y}


def _censored(times, rng):
    """At exponential times, whose scale gives the share that is wanted."""
    ends = rng.exponential(size=len(times))
    ends *= np.quantile(times / ends, 1 - CENSORED)
    return {"time": np.minimum(times, ends), "status": (times <= ends).astype(int)}
