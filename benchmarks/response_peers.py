"""For each family, the fastest fit in Python that reaches the maximum.

The solvers were chosen by timing each library's own on 20,000 rows. Standard errors are skipped where a
library allows that. A peer takes arrays that are ready, and every fit starts from the library's default.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import optimize, special, stats
from sklearn.linear_model import GammaRegressor, LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from statsmodels.discrete.truncated_model import TruncatedLFNegativeBinomialP, TruncatedLFPoisson
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel

from benchmarks.response_tables import PREDICTORS


class Fitted(NamedTuple):
    """`log_lik` is a function, so that checking the answer is not timed."""

    predict: Callable[[np.ndarray], object]
    log_lik: Callable[[], float]


class Peer(NamedTuple):
    name: str
    fit: Callable[[np.ndarray, np.ndarray], Fitted]


def arrays(table):
    """X, whose first column is the constant, and y: a vector, or the times beside the status."""
    x = sm.add_constant(table[PREDICTORS].to_numpy())
    if "status" in table:
        return x, table[["time", "status"]].to_numpy()
    return x, (table.y.cat.codes if table.y.dtype == "category" else table.y).to_numpy()


def _solved(model, method="lbfgs"):
    return model.fit(method=method, maxiter=500, disp=0, skip_hessian=True)


def _plain(model, method, x, y):
    fit = _solved(model(y, x), method)
    return Fitted(fit.predict, lambda: fit.llf)


def _ordinal(x, y):
    fit = _solved(OrderedModel(y, x[:, 1:], distr="logit"))
    return Fitted(lambda new: fit.predict(new[:, 1:]), lambda: fit.llf)


def _categorical(x, y):
    fit = LogisticRegression(C=np.inf).fit(x[:, 1:], y)

    def predict(new):
        return fit.predict_proba(new[:, 1:])

    return Fitted(predict, lambda: -log_loss(y, predict(x), normalize=False))


def _survival(fitter, x, y):
    import lifelines  # It is installed apart: see docs/benchmarks.md.

    table = pd.DataFrame(x[:, 1:], columns=PREDICTORS).assign(time=y[:, 0], status=y[:, 1])
    fit = getattr(lifelines, fitter)().fit(table, "time", "status")
    return Fitted(
        lambda new: fit.predict_median(pd.DataFrame(new[:, 1:], columns=PREDICTORS)),
        lambda: fit.log_likelihood_,
    )


def _inflated(model, x, y):
    fit = _solved(model(y, x, exog_infl=x))
    return Fitted(lambda new: fit.predict(new, exog_infl=new), lambda: fit.llf)


def _hurdle(fit_rest, x, y):
    """The two parts share no parameter, so each is fitted alone."""
    zero, rest = _solved(sm.Logit(y == 0, x)), fit_rest(x[y > 0], y[y > 0])
    return Fitted(lambda new: (1 - zero.predict(new)) * rest.predict(new), lambda: zero.llf + rest.log_lik())


def _gamma(x, y):
    fit = GammaRegressor(alpha=0, solver="newton-cholesky").fit(x[:, 1:], y)
    mean = fit.predict(x[:, 1:])
    gap = np.mean(y / mean - np.log(y / mean)) - 1
    shape = optimize.brentq(lambda shape: np.log(shape) - special.digamma(shape) - gap, 1e-3, 1e6)
    return Fitted(
        lambda new: fit.predict(new[:, 1:]), lambda: stats.gamma.logpdf(y, shape, scale=mean / shape).sum()
    )


def _lognormal(x, y):
    fit = LinearRegression().fit(x[:, 1:], logs := np.log(y))
    sd = np.std(logs - (centre := fit.predict(x[:, 1:])))
    return Fitted(
        lambda new: np.exp(fit.predict(new[:, 1:]) + sd**2 / 2),
        lambda: stats.lognorm.logpdf(y, sd, scale=np.exp(centre)).sum(),
    )


def _two_parts(name, fit_rest):
    return Peer(f"statsmodels' `Logit` and {name}", partial(_hurdle, fit_rest))


# None of the three libraries has a beta-binomial regression.
PEERS = {
    "ordinal": Peer("statsmodels' `OrderedModel`", _ordinal),
    "categorical": Peer("scikit-learn's `LogisticRegression`", _categorical),
    "beta": Peer("statsmodels' `BetaModel`", partial(_plain, BetaModel, "lbfgs")),
    "betabinomial": None,
    "weibull": Peer("lifelines' `WeibullAFTFitter`", partial(_survival, "WeibullAFTFitter")),
    "loglogistic": Peer("lifelines' `LogLogisticAFTFitter`", partial(_survival, "LogLogisticAFTFitter")),
    "negbinomial1": Peer(
        "statsmodels' `NegativeBinomial`",
        partial(_plain, partial(sm.NegativeBinomial, loglike_method="nb1"), "bfgs"),
    ),
    "zi_poisson": Peer("statsmodels' `ZeroInflatedPoisson`", partial(_inflated, sm.ZeroInflatedPoisson)),
    "zi_negbinomial": Peer(
        "statsmodels' `ZeroInflatedNegativeBinomialP`", partial(_inflated, sm.ZeroInflatedNegativeBinomialP)
    ),
    "hurdle_poisson": _two_parts("`TruncatedLFPoisson`", partial(_plain, TruncatedLFPoisson, "lbfgs")),
    "hurdle_negbinomial": _two_parts(
        "`TruncatedLFNegativeBinomialP`", partial(_plain, TruncatedLFNegativeBinomialP, "bfgs")
    ),
    "hurdle_gamma": _two_parts("scikit-learn's `GammaRegressor`", _gamma),
    "hurdle_lognormal": _two_parts("scikit-learn's `LinearRegression`", _lognormal),
}
