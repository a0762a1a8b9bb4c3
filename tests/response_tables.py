"""Generated tables with classes, censoring and extra zeros."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

GRADES = np.array(["poor", "fair", "good", "best"])  # Not in the order of the alphabet.
ORDERED = f"ordered(y, {GRADES.tolist()})"


def _graded(rng, x, slopes):
    return GRADES[(rng.logistic(size=(len(x), 1)) + np.outer(x, slopes) > [-1.5, 0, 1.5]).sum(1)]


def _chosen(rng, x):
    chances = softmax(np.outer(x, [0, 1, -1]), axis=1)
    return np.array(["bus", "car", "air"])[(rng.random((len(x), 1)) > chances.cumsum(1)).sum(1)]


def _watched(times, ends):
    return {"y": np.minimum(times, ends), "seen": times <= ends}


def _weibull(rng, x):
    return 30 * np.exp(0.5 * x) * rng.weibull(1.5, len(x))


def _some_zeros(rng, values):
    return values * (rng.random(len(values)) > 0.3)


SURV, BOUNDED, TRIALS = "Surv(y, seen)", "censored(y, lower=0, upper=8)", "cbind(y, 12 - y)"
# The left of the formula, the true family if there is one, and the response given x.
CASES = {
    "ordinal": (ORDERED, "ordinal", lambda rng, x: _graded(rng, x, [1, 1, 1])),
    "categorical": ("y", "categorical", _chosen),
    "weibull": (SURV, "weibull", lambda rng, x: _watched(_weibull(rng, x), rng.exponential(60, len(x)))),
    "one end": (SURV, "weibull", lambda rng, x: _watched(_weibull(rng, x), 20)),
    "whole days": (
        SURV,
        "weibull",
        lambda rng, x: _watched(np.ceil(4 * _weibull(rng, x)), rng.integers(30, 300, len(x))),
    ),
    "lognormal times": (
        SURV,
        "lognormal",
        lambda rng, x: _watched(rng.lognormal(3 + 0.5 * x), rng.exponential(90, len(x))),
    ),
    "bounded": (BOUNDED, "normal", lambda rng, x: rng.normal(3 + 2 * x, 3).clip(0, 8)),
    "rounded bounded": (BOUNDED, "normal", lambda rng, x: rng.normal(3 + 2 * x, 3).round().clip(0, 8)),
    "hurdle_gamma": ("y", "hurdle_gamma", lambda rng, x: _some_zeros(rng, rng.gamma(3, np.exp(0.5 * x)))),
    "rounded hurdle": (
        "y",
        "hurdle_lognormal",
        lambda rng, x: _some_zeros(rng, rng.lognormal(3 + 0.3 * x, 0.4).round()),
    ),
    "zi_poisson": ("y", "zi_poisson", lambda rng, x: _some_zeros(rng, rng.poisson(np.exp(1.5 + 0.4 * x)))),
    "betabinomial": (
        TRIALS,
        "betabinomial",
        lambda rng, x: rng.binomial(12, rng.beta(5 * expit(x), 5 * expit(-x))),
    ),
    "beta": ("y", "beta", lambda rng, x: rng.beta(6 * expit(x / 2), 6 * expit(-x / 2))),
    "unequal slopes": (ORDERED, None, lambda rng, x: _graded(rng, x.clip(-2, 2), [0.3, 1, 1.7])),
    "inflated bound": (BOUNDED, None, lambda rng, x: _some_zeros(rng, rng.normal(5 + x).clip(0, 8))),
}
MISFITS = [
    ("unequal slopes", "ordinal"),
    ("lognormal times", "weibull"),
    ("weibull", "lognormal"),
    ("inflated bound", "normal"),
    ("hurdle_gamma", "hurdle_lognormal"),
    ("zi_poisson", "negbinomial"),
    ("betabinomial", "binomial"),
]


def table_of(case, n=300, seed=0):
    rng = np.random.default_rng([seed, n, *case.encode()])
    x = rng.normal(size=n)
    drawn = CASES[case][2](rng, x)
    return pd.DataFrame({"x": x, **(drawn if isinstance(drawn, dict) else {"y": drawn})})
