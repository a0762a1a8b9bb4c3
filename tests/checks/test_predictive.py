from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import whichmodel as wm
from whichmodel.checks import shapes
from whichmodel.checks.misfit import findings
from whichmodel.checks.pit import loo_pit
from whichmodel.checks.predictive import check
from whichmodel.checks.simulation import MOST_ROWS
from whichmodel.core.errors import Undefined
from whichmodel.core.facets import Fit, PosteriorDraws
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.target import Target

TRUTHS = {
    "normal": lambda rng, eta: rng.normal(eta),
    "student": lambda rng, eta: eta + rng.standard_t(4, len(eta)),
    "lognormal": lambda rng, eta: rng.lognormal(eta, 0.5),
    "gamma": lambda rng, eta: rng.gamma(3, np.exp(eta) / 3),
    "bernoulli": lambda rng, eta: rng.binomial(1, expit(eta - 1)),
    "binomial": lambda rng, eta: rng.binomial(12, expit(eta - 1)),
    "poisson": lambda rng, eta: rng.poisson(np.exp(eta)),
    "negbinomial": lambda rng, eta: rng.poisson(rng.gamma(2, np.exp(eta) / 2)),
}


def checked(truth, family, n, seed, predictors=1):
    rng = np.random.default_rng([seed, *family.encode()])
    table = pd.DataFrame(rng.normal(size=(n, predictors))).add_prefix("x")
    table["y"] = truth(rng, 1 + 0.5 * table["x0"].to_numpy())
    formula = "cbind(y, 12 - y) ~ x0" if family == "binomial" else "y ~ ."
    return check(wm.Model(formula, family, draws=400).fit(table, seed), seed)


@dataclass
class Stored(Fit, PosteriorDraws):
    """A normal mean with known sd 1 and a flat prior, held as an imported posterior would be."""

    y: np.ndarray
    kind = "stored"

    def __post_init__(self):
        self.draws = self
        rng = np.random.default_rng(0)
        self.mu = rng.normal(self.y.mean(), len(self.y) ** -0.5, (1000, 1))
        self.drawn = rng.normal(self.mu, size=(1000, len(self.y)))
        self.target = Target(pd.RangeIndex(len(self.y)), "y", self.y)

    def log_likelihood(self):
        return LogLikelihood(lambda rows: -((self.y[rows] - self.mu) ** 2) / 2, 1000, len(self.y))

    def replicate(self, draws, rows, rng):
        return self.drawn[draws][:, rows]


def test_true_models_raise_few_alarms():
    alarms = {
        family: sum(checked(truth, family, 80, seed).failed for seed in range(12))
        for family, truth in TRUTHS.items()
    }
    # At a rate of 1.5%, this limit is passed about 3 times in 1,000.
    assert sum(alarms.values()) <= 5, alarms


@pytest.mark.parametrize(
    ("truth", "family", "words"),
    [
        (lambda rng, eta: eta + rng.standard_t(3, len(eta)), "normal", "wide in the middle and too thin"),
        (lambda rng, eta: eta + rng.exponential(size=len(eta)), "normal", "skewed to the right"),
        (lambda rng, eta: eta - rng.exponential(size=len(eta)), "normal", "skewed to the left"),
        (lambda rng, eta: rng.uniform(eta - 3, eta + 3), "normal", "narrow in the middle and too wide"),
        (TRUTHS["negbinomial"], "poisson", "too narrow"),
        (lambda rng, eta: rng.binomial(8, expit(eta)), "poisson", "too wide"),
        (
            lambda rng, eta: rng.poisson(np.exp(eta + 1)) * (rng.random(len(eta)) > 0.2),
            "poisson",
            "few zeros",
        ),
    ],
)
def test_wrong_models_are_caught_and_described(truth, family, words):
    for seed in range(2):
        (finding,) = findings(checked(truth, family, 600, seed), "model", family)
        assert (finding.code, finding.severity) == ("misfit", "warning")
        assert words in finding.message


def test_many_parameters_alone_are_no_misfit():
    done = checked(TRUTHS["normal"], "normal", 300, 0, predictors=120)
    assert done.statistics["sd"].p_value == 1
    assert not done.failed


def test_with_more_columns_than_rows_the_check_admits_that_it_says_little():
    done = checked(TRUTHS["normal"], "normal", 15, 0, predictors=25)
    assert [finding.code for finding in findings(done, "model", "normal")] == ["check_weak"]


@pytest.mark.parametrize("seed", range(5))
def test_an_outlier_with_a_high_k_is_not_counted_as_covered(seed):
    rng, y = np.random.default_rng(seed), np.array([0.0, 40.0, -40.0])
    mu = rng.normal(0, 0.3, (400, 1))
    pit = loo_pit(y, rng.normal(mu, size=(400, 3)), -((y - mu) ** 2) / 2, rng)
    assert pit.reliable.tolist() == pit.inside(0.99).tolist() == [True, False, False]


def test_loo_pit_is_the_closed_form_and_not_the_in_sample_one():
    rng, y = np.random.default_rng(1), np.array([-0.9, -0.3, 0.1, 0.4, 1.2, 0.8])
    mu = rng.normal(y.mean(), 6**-0.5, (100_000, 1))
    pit = loo_pit(y, rng.normal(mu, size=(100_000, 6)), -((y - mu) ** 2) / 2, rng)
    exact = stats.norm.cdf(y, (y.sum() - y) / 5, np.sqrt(1 + 1 / 5))
    assert pit.values == pytest.approx(exact, abs=0.006)
    assert np.abs(exact - stats.norm.cdf(y, y.mean(), np.sqrt(1 + 1 / 6))).max() > 0.03


def test_loo_pit_of_counts_is_uniform_even_with_few_draws():
    rng = np.random.default_rng(2)
    y, drawn = rng.poisson(0.7, 5000), rng.poisson(0.7, (25, 5000))
    assert stats.kstest(loo_pit(y, drawn, np.zeros((25, 5000)), rng).values, "uniform").pvalue > 0.01


def test_statistics_are_those_of_numpy():
    done = checked(TRUTHS["poisson"], "poisson", 50, 0)
    peers = {"mean": np.mean, "sd": stats.tstd, "iqr": stats.iqr, "min": np.min, "max": np.max}
    for name, peer in (peers | {"zeros": lambda y, axis: np.mean(y == 0, axis)}).items():
        found, seen, drawn = done.statistics[name], peer(done.observed, axis=0), peer(done.replicates, axis=1)
        assert found.observed == pytest.approx(seen)
        assert found.replicated == pytest.approx(drawn)
    highest, seen = done.replicates.max(1), done.observed.max()
    assert done.statistics["max"].p_value == pytest.approx(
        (highest > seen).mean() + (highest == seen).mean() / 2
    )


def test_a_stored_posterior_is_checked_in_the_comparisons_order():
    y = np.random.default_rng(3).normal(size=600)
    order = np.argsort(y)
    done = check(Stored(y), 0, order, {"first": lambda values: values[0]})
    assert done.statistics["first"].observed == y.min()
    assert done.pit.values == pytest.approx(stats.norm.cdf(y[order], y.mean()), abs=0.1)
    assert not done.discrete


def test_many_rows_are_sampled_but_a_function_sees_them_all():
    fit = Stored(np.random.default_rng(4).normal(size=MOST_ROWS + 500))
    done = check(fit, 0, statistics=[len, "mean"])
    assert done.replicates.shape == (400, MOST_ROWS)
    assert {done.statistics["len"].observed, *done.statistics["len"].replicated} == {MOST_ROWS + 500}
    assert np.array_equal(done.pit.values, check(fit, 0).pit.values)
    assert not np.array_equal(done.rows, check(fit, 1).rows)


def test_a_fit_without_predictive_draws_has_no_check():
    with pytest.raises(Undefined, match="no posterior predictive draws"):
        check(Fit(), 0)


def test_densities_are_those_of_a_gaussian_kernel():
    sample = np.random.default_rng(5).normal(size=400)
    grid, (density,) = shapes.densities(sample[None], -2, 2)
    width = 0.9 * min(sample.std(), stats.iqr(sample) / 1.34) * 400**-0.2
    assert density == pytest.approx(stats.norm.pdf(grid[:, None], sample, width).mean(1), abs=0.003)


def test_frequencies_count_each_range_of_values():
    done = checked(lambda rng, eta: rng.poisson(rng.gamma(0.5, 20 * np.exp(eta))), "negbinomial", 200, 0)
    (bins,) = shapes.frequencies([done])
    assert bins.loc[0, ["start", "end"]].tolist() == [0, 0]
    for start, end, observed, expected in bins[["start", "end", "observed", "expected"]].to_numpy():
        assert observed == ((done.observed >= start) & (done.observed <= end)).sum()
        assert expected == pytest.approx(
            ((done.replicates >= start) & (done.replicates <= end)).sum(1).mean()
        )


if __name__ == "__main__":  # The rates in docs/methods/checks.md.
    for family, truth in TRUTHS.items():
        print(family, sum(checked(truth, family, 150, seed).failed for seed in range(200)))
    for n in (150, 600):
        t3 = (checked(lambda rng, eta: eta + rng.standard_t(3, len(eta)), "normal", n, s) for s in range(100))
        spread = (checked(TRUTHS["negbinomial"], "poisson", n, s) for s in range(100))
        print(n, "t(3):", sum(c.failed for c in t3), "overdispersed:", sum(c.failed for c in spread))
