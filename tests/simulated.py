"""Generated tables, and exact answers to hold results against."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, logsumexp


def regression(family="normal", n=80, seed=0):
    """y depends on x but not on z. A binomial y counts successes, beside `failures`."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n))
    eta = 0.5 + 0.8 * x
    y = {
        "normal": lambda: rng.normal(eta, 0.7),
        "student": lambda: eta + 0.7 * rng.standard_t(3, n),
        "lognormal": lambda: rng.lognormal(eta, 0.5),
        "gamma": lambda: rng.gamma(4, np.exp(eta) / 4),
        "bernoulli": lambda: rng.binomial(1, expit(eta)),
        "binomial": lambda: rng.binomial(9, expit(eta)),
        "poisson": lambda: rng.poisson(np.exp(eta)),
        "negbinomial": lambda: rng.negative_binomial(1.5, 1.5 / (1.5 + np.exp(eta + 1))),
    }[family]()
    return pd.DataFrame({"x": x, "z": z, "y": y} | ({"failures": 9 - y} if family == "binomial" else {}))


def formula(family, right="x"):
    return f"{'cbind(y, failures)' if family == 'binomial' else 'y'} ~ {right}"


def simulated_table(family, rng, rows, censored=False):
    """A formula and its table, for any family and link. y depends on x but not on z, which runs over -1 to 1.

    If `censored`, times are `Surv(y, status)`, and other continuous responses are held between two bounds.
    """
    name = family.partition("(")[0]
    x, z = rng.uniform(-1, 1, (2, rows))
    mean, chance = np.exp(1 + 0.6 * x), expit(-0.4 + x)
    draw = {
        "normal": lambda: rng.normal(mean, 0.7),
        "student": lambda: mean + 0.5 * rng.standard_t(3, rows),
        "lognormal": lambda: mean * rng.lognormal(0, 0.5, rows),
        "gamma": lambda: rng.gamma(4, mean / 4),
        "weibull": lambda: mean * rng.weibull(1.8, rows),
        "loglogistic": lambda: mean * np.exp(rng.logistic(size=rows) / 3),
        "beta": lambda: rng.beta(8 * chance, 8 * (1 - chance)),
        "bernoulli": lambda: rng.binomial(1, chance),
        "binomial": lambda: rng.binomial(9, chance),
        "betabinomial": lambda: rng.binomial(9, rng.beta(4 * chance, 4 * (1 - chance))),
        "poisson": lambda: rng.poisson(mean),
        "negbinomial": lambda: rng.negative_binomial(2, 2 / (2 + mean)),
        "negbinomial1": lambda: rng.negative_binomial(mean / 1.5, 1 / 2.5),
        "ordinal": lambda: 1 + np.digitize(1.5 * x + rng.logistic(size=rows), [-1.2, 0, 1.2]),
        "categorical": lambda: np.array(list("abc"))[
            (np.outer(x, [0, 1.5, -1]) + rng.gumbel(size=(rows, 3))).argmax(1)
        ],
    }[name.removeprefix("zi_").removeprefix("hurdle_")]
    y = draw()
    while name.startswith("hurdle_") and not y.all():
        y = np.where(y > 0, y, draw())
    if name.startswith(("zi_", "hurdle_")):
        y = y * (rng.random(rows) > 0.3)
    table, left = pd.DataFrame({"x": x, "z": z, "y": y}), "y"
    if name.endswith("binomial") and "neg" not in name:
        table["failures"], left = 9 - y, "cbind(y, failures)"
    elif censored and name in ("normal", "student", "beta"):
        lower, upper = (0.2, 0.7) if name == "beta" else (1.8, 4)
        table["y"], left = y.clip(lower, upper), f"censored(y, lower={lower}, upper={upper})"
    elif censored:
        assert name in ("lognormal", "gamma", "weibull", "loglogistic"), f"{name} cannot be censored"
        ends = rng.uniform(0.5, 9, rows)
        table["y"], table["status"], left = np.minimum(y, ends), (y <= ends).astype(int), "Surv(y, status)"
    return f"{left} ~ x", table


def cubic(n=150, seed=0):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(-3, 3, n))
    return pd.DataFrame({"x": x, "y": 0.5 * x**3 - 2 * x + rng.normal(0, 3, n)})


def flat_predictive(design, y, train, test):
    """The Student-t predictive of normal regression under flat priors."""
    coef, *_ = np.linalg.lstsq(design[train], y[train])
    df = len(y[train]) - design.shape[1]
    leverage = np.sum((design[test] @ np.linalg.pinv(design[train])) ** 2, axis=1)
    scale = np.sqrt(np.sum((y[train] - design[train] @ coef) ** 2) / df * (1 + leverage))
    return stats.t(df, design[test] @ coef, scale)


class Grid:
    """A posterior by brute force. `log_lik(*parameters)` gives cells × rows."""

    def __init__(self, axes, log_prior, log_lik):
        self.points = [axis.reshape(-1, 1) for axis in np.meshgrid(*axes, indexing="ij")]
        self.rows = log_lik(*self.points)
        cell = np.log([axis[1] - axis[0] for axis in axes]).sum()
        self.joint = log_prior(*self.points)[:, 0] + self.rows.sum(1) + cell
        self.log_evidence = logsumexp(self.joint)
        self.loo = self.log_evidence - logsumexp(self.joint[:, None] - self.rows, axis=0)

    def moments(self, index):
        weights, values = np.exp(self.joint - self.log_evidence), self.points[index][:, 0]
        mean = weights @ values
        return mean, np.sqrt(weights @ (values - mean) ** 2)

    def held_out(self, test):
        rest = self.joint - self.rows[:, test].sum(1)
        return logsumexp(rest[:, None] + self.rows[:, test], axis=0) - logsumexp(rest)


def codes(result, model=None):
    return {finding.code for finding in result.findings if model in (None, finding.model)}


def finding(result, code):
    return next(finding for finding in result.findings if finding.code == code)


def exact_loo(design, y):
    """Each row's log score under `flat_predictive` without that row, by the hat matrix."""
    basis = np.linalg.qr(design)[0]
    kept, residuals, df = 1 - (basis**2).sum(1), y - basis @ (basis.T @ y), len(y) - design.shape[1] - 1
    variance = (residuals @ residuals - residuals**2 / kept) / df
    return stats.t.logpdf(residuals / kept, df, scale=np.sqrt(variance / kept))


def with_intercept(x, columns):
    return np.column_stack([np.ones(len(x)), x[:, list(columns)]])
