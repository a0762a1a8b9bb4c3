"""The contract that every family keeps."""

import numpy as np
import pytest
from scipy import integrate, stats

from whichmodel.models.distributions import OfLog, parse_distribution
from whichmodel.models.families import FAMILIES, family_named
from whichmodel.models.links import LINKS
from whichmodel.models.observations import Observations

EXTRAS = {"sigma": 0.7, "nu": 4.0, "shape": 2.5, "phi": 1.8}


@pytest.fixture(params=FAMILIES.values(), ids=list(FAMILIES))
def family(request):
    return request.param


@pytest.fixture(params=[-1.2, 0.9])
def eta(request):
    return np.array([request.param])


def rest(family):
    return [np.array([EXTRAS[extra.name]]) for extra in family.extras] + [np.array([7.0])] * family.has_trials


def expectation(family, eta, function, up_to=np.inf):
    def weighted(y):
        y = np.array([float(y)])
        if not family.supports(y)[0] or (family.has_trials and y > 7):
            return 0.0
        return function(y[0]) * np.exp(family.log_density(y, eta, *rest(family)))[0]

    if family.discrete:
        return sum(weighted(y) for y in range(int(min(up_to, 200)) + 1))
    return integrate.quad(weighted, -np.inf, 0)[0] + integrate.quad(weighted, 0, up_to)[0]


def test_the_density_sums_to_one_and_has_the_stated_mean(family, eta):
    assert expectation(family, eta, lambda y: 1) == pytest.approx(1)
    assert expectation(family, eta, lambda y: y) == pytest.approx(family.mean(eta, *rest(family))[0])


def test_the_cdf_accumulates_the_density(family, eta):
    for value in (0.0, 1.0, 3.0):
        below = expectation(family, eta, lambda y: 1, value)
        assert family.cdf(np.array([value]), eta, *rest(family))[0] == pytest.approx(below, abs=1e-8)
        assert family.survival(np.array([value]), eta, *rest(family))[0] == pytest.approx(1 - below, abs=1e-8)


def test_derivatives_match_finite_differences(family, eta):
    eta = np.repeat(eta, 20)
    y, step = family.simulate(np.random.default_rng(0), eta, *rest(family)), 1e-5

    def moved(function, index, by):
        arguments = [eta, *rest(family)]
        arguments[index] = arguments[index] * np.exp(by) if index else eta + by
        return function(y, *arguments)

    for index, exact in enumerate(family.gradient(y, eta, *rest(family))):
        change = moved(family.log_density, index, step) - moved(family.log_density, index, -step)
        np.testing.assert_allclose(exact, change / (2 * step), atol=1e-6)
    change = moved(family.gradient, 0, -step)[0] - moved(family.gradient, 0, step)[0]
    np.testing.assert_allclose(family.curvature(y, eta, *rest(family)), change / (2 * step), atol=1e-6)


def test_simulation_matches_the_cdf(family, eta):
    rng, eta = np.random.default_rng(1), np.repeat(eta, 5000)
    y = family.simulate(rng, eta, *rest(family))
    low, high = (family.cdf(at, eta, *rest(family)) for at in (y - family.discrete, y))
    assert stats.kstest(low + rng.random(len(y)) * (high - low), "uniform").pvalue > 1e-3


@pytest.mark.parametrize("link", LINKS.values(), ids=list(LINKS))
def test_a_link_inverts_and_its_likelihood_has_the_stated_derivatives(link):
    eta, step = np.linspace(-5, 5, 21), 1e-4
    np.testing.assert_allclose(link.forward(link.inverse(eta)), eta, atol=1e-8)
    name = next(name for name, family in FAMILIES.items() if family.link.domain == link.domain)
    family, y = family_named(f"{name}({link.name})"), np.ones(21)
    rows, extras = Observations(family, y, y), [np.zeros(1)] * len(family.extras)
    np.testing.assert_allclose(rows.mean(eta, *extras), link.inverse(eta))
    before, here, after = (rows.log_likelihood(eta + by, *extras) for by in (-step, 0, step))
    np.testing.assert_allclose(rows.gradient(eta, *extras)[0], (after - before) / (2 * step), atol=1e-5)
    np.testing.assert_allclose(
        rows.curvature(eta, *extras)[0, 0], (2 * here - before - after) / step**2, atol=1e-4
    )


@pytest.mark.parametrize(
    ("text", "peer"),
    [
        ("normal(1, 2)", stats.norm(1, 2)),
        ("student(3, -1, 2)", stats.t(3, -1, 2)),
        ("laplace(0.5, 2)", stats.laplace(0.5, 2)),
        ("half_normal(2)", stats.halfnorm(0, 2)),
        ("exponential(3)", stats.expon(0, 1 / 3)),
        ("gamma(2, 0.1)", stats.gamma(2, 0, 10)),
    ],
)
def test_priors_match_scipy_and_stay_proper_when_cut_at_zero_or_widened(text, peer):
    prior, x = parse_distribution(text), np.array([0.3, 1.7])
    np.testing.assert_allclose(prior.log_density(x), peer.logpdf(x))
    np.testing.assert_allclose(
        prior.slope(x), (peer.logpdf(x + 1e-6) - peer.logpdf(x - 1e-6)) / 2e-6, atol=1e-6
    )
    logs = np.linspace(-60, 15, 100_001)
    for positive in (OfLog(prior), OfLog(prior).widened(2)):
        assert np.trapezoid(np.exp(positive.log_density(logs)), logs) == pytest.approx(1, abs=1e-5)
