"""Evidences and held-out scores by large importance samples, with each likelihood taken from SciPy."""

import numpy as np
from scipy import optimize, stats
from scipy.special import expit, log_expit, logsumexp

# Each takes y, the linear predictor, and the extras.
LOG_LIKELIHOODS = {
    "normal": stats.norm.logpdf,
    "student": lambda y, eta, sigma, nu: stats.t.logpdf(y, nu, eta, sigma),
    "lognormal": lambda y, eta, sigma: stats.norm.logpdf(np.log(y), eta, sigma) - np.log(y),
    "gamma": lambda y, eta, shape: stats.gamma.logpdf(y, shape, scale=np.exp(eta) / shape),
    "bernoulli": lambda y, eta: log_expit((2 * y - 1) * eta),
    "bernoulli(probit)": lambda y, eta: stats.norm.logcdf((2 * y - 1) * eta),
    "binomial": lambda y, eta: stats.binom.logpmf(y, 9, expit(eta)),
    "poisson": lambda y, eta: stats.poisson.logpmf(y, np.exp(eta)),
    "negbinomial": lambda y, eta, phi: stats.nbinom.logpmf(y, phi, phi / (phi + np.exp(eta))),
}
EXTRAS = {"normal": 1, "lognormal": 1, "student": 2, "gamma": 1, "negbinomial": 1}


class Refitter:
    """A regression on the columns `x`. `log_prior` takes points: coefficients, then the log of each extra."""

    def __init__(self, family, x, y, log_prior):
        self.family, self.x, self.y, self.log_prior = (
            family,
            np.asarray(x, float),
            np.asarray(y, float),
            log_prior,
        )
        self.size = self.x.shape[1] + EXTRAS.get(family, 0)

    def rows(self, points):
        coefficients, extras = np.split(points, [self.x.shape[1]], axis=1)
        with np.errstate(all="ignore"):
            values = LOG_LIKELIHOODS[self.family](
                self.y, coefficients @ self.x.T, *np.exp(extras.T[..., None])
            )
        return np.nan_to_num(values, nan=-1e100, neginf=-1e100, posinf=-1e100)

    def posterior(self, train, count=20_000):
        """The log evidence of these rows, then weighted points: their log weights and rows' likelihoods."""

        def log_density(points):
            with np.errstate(all="ignore"):
                return self.log_prior(points) + self.rows(points)[:, train].sum(1)

        peak = optimize.minimize(lambda point: -log_density(point[None])[0], np.zeros(self.size))
        mean, covariance = peak.x, peak.hess_inv + 1e-4 * np.eye(self.size)
        for size in (count // 8, count // 8, count // 4, count):
            proposal = stats.multivariate_t(mean, covariance, df=5, seed=size)
            points = proposal.rvs(size).reshape(size, -1)
            log_weights = log_density(points) - proposal.logpdf(points)
            weights = np.exp(0.8 * (log_weights - log_weights.max()))
            mean = np.average(points, 0, weights)
            covariance = (covariance + np.cov(points.T, aweights=weights, bias=True)) / 2
        return logsumexp(log_weights) - np.log(count), log_weights - logsumexp(log_weights), self.rows(points)

    def held_out(self, train, test):
        """A row that few points reach is the ratio of the evidences with it and without."""
        evidence, log_weights, rows = self.posterior(train)
        terms = log_weights[:, None] + rows[:, test]
        scores = logsumexp(terms, axis=0)
        for i in np.flatnonzero(_effective(terms) < 1000):
            scores[i] = self.posterior(np.append(train, test[i]))[0] - evidence
        return scores

    def loo_and_waic(self):
        every = np.arange(len(self.y))
        evidence, log_weights, rows = self.posterior(every, 40_000)
        terms, weights = log_weights[:, None] - rows, np.exp(log_weights)
        loo = -logsumexp(np.where(rows > -1e99, terms, -np.inf), axis=0)
        for row in np.flatnonzero(_effective(terms) < 4000):
            loo[row] = evidence - self.posterior(np.delete(every, row))[0]
        rows = np.where(weights[:, None] > 1e-30, rows, 0)
        return loo, logsumexp(log_weights[:, None] + rows, axis=0) - weights @ (rows - weights @ rows) ** 2


def _effective(log_weights):
    return np.exp(2 * logsumexp(log_weights, axis=0) - logsumexp(2 * log_weights, axis=0))
