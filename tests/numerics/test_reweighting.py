import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter
from scipy.special import gammaln, log_expit, logsumexp, ndtri

from whichmodel.core.errors import InputError
from whichmodel.numerics.reweighting import reweighted


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def standard(x):
    return -0.5 * (x**2).sum(axis=1)


def ratio(draws, density, other, **options):
    return reweighted(draws, density(draws), other, chains=4, **options).ratio


def assert_finds(estimate, truth, within=0.05):
    assert estimate.reliable
    assert estimate.value == pytest.approx(truth, abs=min(within, 4 * estimate.se + 0.01))


def autocorrelated(rng, draws, size, rho):
    steps = rng.normal(size=(4, draws // 4, size))
    steps[:, 1:] *= np.sqrt(1 - rho**2)
    return lfilter([1], [1, -rho], steps, axis=1).reshape(draws, size)


class Counted:
    def __init__(self, density):
        self.density, self.points = density, 0

    def __call__(self, points):
        self.points += len(points)
        return self.density(points)


class Regression:
    """Coefficients N(0, (sigma * width)²) and a flat prior on log sigma, which has a closed-form evidence."""

    def __init__(self, x, y, width):
        self.x, self.y, self.width = x, y, width
        self.precision = x.T @ x + np.eye(x.shape[1]) / width**2
        self.mean = np.linalg.solve(self.precision, x.T @ y)
        self.squares = y @ y - self.mean @ self.precision @ self.mean
        self.log_evidence = gammaln(len(y) / 2) - len(y) / 2 * np.log(self.squares / 2)
        self.log_evidence -= np.linalg.slogdet(self.precision)[1] / 2

    def __call__(self, points):
        offsets, log_sigma = points[:, :-1] - self.mean, points[:, -1]
        squares = self.squares + (offsets @ self.precision * offsets).sum(axis=1)
        return -sum(self.x.shape) * log_sigma - squares * np.exp(-2 * log_sigma) / 2

    def sample(self, rng):
        sigma = np.sqrt(self.squares / rng.chisquare(len(self.y), (4000, 1)))
        noise = rng.multivariate_normal(0 * self.mean, np.linalg.inv(self.precision), 4000)
        return np.hstack([self.mean + sigma * noise, np.log(sigma)])


class Groups:
    """y ~ N(mu + tau z, se) with mu ~ N(0, 5), z ~ N(0, 1) and tau ~ half Cauchy(5), not centred."""

    LOG_TAU = np.linspace(-10, 6, 4001)

    def __init__(self, y, se, kept=True):
        self.y, self.weight = y, kept / se**2

    def __call__(self, points):
        mu, log_tau, z = points[:, :1], points[:, 1], points[:, 2:]
        misfit = (self.y - mu - np.exp(log_tau)[:, None] * z) ** 2 @ self.weight
        return standard(z) + standard(mu / 5) - misfit / 2 + log_tau - np.log1p(np.exp(2 * log_tau) / 25)

    def given(self, log_tau):
        """The mean and precision of mu, and the log marginal density of log tau."""
        inflation = 1 + np.exp(2 * log_tau)[:, None] * self.weight
        weight = self.weight / inflation
        precision = weight.sum(axis=1) + 1 / 25
        mean = weight @ self.y / precision
        misfit = weight @ self.y**2 - precision * mean**2 + np.log(inflation).sum(axis=1) + np.log(precision)
        return mean, precision, log_tau - np.log1p(np.exp(2 * log_tau) / 25) - misfit / 2

    @property
    def log_evidence(self):
        return logsumexp(self.given(self.LOG_TAU)[2])

    def sample(self, rng):
        log_tau = rng.choice(self.LOG_TAU, 4000, p=np.exp(self.given(self.LOG_TAU)[2] - self.log_evidence))
        mean, precision, _ = self.given(log_tau)
        mu, tau = rng.normal(mean, precision**-0.5)[:, None], np.exp(log_tau)[:, None]
        inflation = 1 + tau**2 * self.weight
        z = rng.normal(tau * self.weight * (self.y - mu) / inflation, inflation**-0.5)
        return np.column_stack([mu, log_tau, z])


def on_grid(density, first, second, rng):
    """The log integral (in cells) and draws of a density of two parameters."""
    grid = np.stack(np.meshgrid(first, second), axis=-1).reshape(-1, 2)
    values = density(grid)
    total = logsumexp(values)
    cell = np.array([first[1] - first[0], second[1] - second[0]])
    return total, rng.choice(grid, 4000, p=np.exp(values - total)) + cell * rng.uniform(-0.5, 0.5, (4000, 2))


@pytest.mark.parametrize("size", [1, 5, 60])
def test_a_normal_twenty_deviations_away(rng, size):
    mixing = np.eye(size) + rng.normal(size=(size, size)) / size
    mixing *= 10.0 ** rng.uniform(-6, 6, size)
    undo, shift = np.linalg.inv(mixing), np.full(size, 20 / np.sqrt(size))
    other = Counted(lambda x: 3 + standard(x @ undo - shift))
    assert_finds(ratio(rng.normal(size=(4000, size)) @ mixing, lambda x: standard(x @ undo), other), 3)
    assert other.points < (7000 if size < 10 else 40_000)


def test_a_small_change_needs_no_evaluations(rng):
    draws, other = rng.normal(size=(4000, 3)), Counted(lambda x: standard(x / 1.05))
    assert_finds(ratio(draws, standard, other, other_at_draws=standard(draws / 1.05)), 3 * np.log(1.05))
    assert other.points == 0


@pytest.mark.parametrize("width", [0.25, 4])
def test_every_direction_narrower_or_wider(rng, width):
    estimate = ratio(rng.normal(size=(4000, 8)), standard, lambda x: standard(x / width))
    assert_finds(estimate, 8 * np.log(width))


@pytest.mark.parametrize(("rows", "size"), [(12, 2), (40, 4), (150, 30)])
@pytest.mark.parametrize("trouble", ["leverage", "outlier"])
def test_leaving_out_a_row_that_rules_a_regression(rng, rows, size, trouble):
    x, y = rng.normal(size=(rows, size)), rng.normal(size=rows)
    if trouble == "leverage":
        x[:, 0] = np.arange(rows) == 0
    else:
        y[0] += 30
    full, without = Regression(x, y, 30), Regression(x[1:], y[1:], 30)
    assert_finds(ratio(full.sample(rng), full, without), without.log_evidence - full.log_evidence)


def test_a_point_null_far_in_the_tail(rng):
    x = rng.normal(size=(200, 3)) + rng.normal(size=(200, 1))
    y = x[:, 0] + rng.normal(size=200)
    full, null = Regression(x, y, 5), Regression(x[:, 1:], y, 5)
    estimate = ratio(full.sample(rng), full, lambda t: null(t[:, 1:]) + standard((t[:, :1] - 1) / 0.1))
    assert_finds(estimate, null.log_evidence + np.log(0.1) - full.log_evidence)


def test_leaving_out_a_huge_count(rng):
    x = rng.normal(size=50)
    y = rng.poisson(np.exp(2 + 0.3 * x))
    x[0], y[0] = 2.5, 200

    def density(points, rows=slice(None)):
        eta = points[:, :1] + points[:, 1:] * x[rows]
        return (y[rows] * eta - np.exp(eta)).sum(axis=1) + standard(points / 2.5)

    axes = np.linspace(1.5, 2.6, 300), np.linspace(-0.1, 1.4, 400)
    total, draws = on_grid(density, *axes, rng)
    truth = on_grid(lambda t: density(t, slice(1, None)), *axes, rng)[0] - total
    assert_finds(ratio(draws, density, lambda t: density(t, slice(1, None))), truth, within=0.02)


def test_leaving_out_the_row_nearest_a_separating_line(rng):
    x = np.append(-0.1, [*rng.uniform(-2, -1, 10), *rng.uniform(0.2, 2, 10)])

    def density(points, x=x):
        return log_expit(np.sign(x) * (points[:, :1] + points[:, 1:] * x)).sum(axis=1) + standard(points / 10)

    axes = np.linspace(-30, 45, 350), np.linspace(-2, 55, 300)
    total, draws = on_grid(density, *axes, rng)
    truth = on_grid(lambda t: density(t, x[1:]), *axes, rng)[0] - total
    assert_finds(ratio(draws, density, lambda t: density(t, x[1:])), truth)


@pytest.mark.parametrize(("size", "steepness"), [(3, 20), (3, 1000), (60, 20)])
def test_the_mass_behind_a_wall_is_found(rng, size, steepness):
    # By symmetry, a yes/no row keeps exactly half of a centred prior.
    slopes = rng.normal(size=size)
    slopes *= steepness / np.linalg.norm(slopes)
    draws = rng.normal(size=(4000, size))
    draws *= np.where(rng.logistic(size=4000) < draws @ slopes, 1, -1)[:, None]
    estimate = ratio(draws, lambda x: standard(x) + log_expit(x @ slopes), standard)
    assert estimate.reliable
    assert estimate.value == pytest.approx(np.log(2), abs=0.04)


def test_ridge_logistic_with_more_predictors_than_rows(rng):
    # With orthogonal rows, each row's predictor is independent and keeps half of the prior.
    x = np.linalg.qr(rng.normal(size=(60, 60)))[0]
    z = rng.normal(size=(4000, 60))
    z[:, :40] *= np.where(rng.logistic(size=(4000, 40)) < 8 * z[:, :40], 1, -1)

    def density(points, first=0):
        return standard(points) + log_expit(8 * points @ x[first:40].T).sum(axis=1)

    assert_finds(ratio(z @ x, density, lambda t: density(t, first=1)), np.log(2))


def test_eight_schools(rng):
    # Rubin's (1981) coaching effects and their standard errors.
    y, se = np.array([28.0, 8, -3, 7, -1, 1, 18, 12]), np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
    full = Groups(y, se)
    draws = full.sample(rng)
    for school in (0, 4, 6):
        without = Groups(y, se, np.arange(8) != school)
        assert_finds(ratio(draws, full, without), without.log_evidence - full.log_evidence)


@pytest.mark.parametrize("groups", [30, 200])
def test_leaving_out_an_unusual_group(rng, groups):
    y, se = np.append(6, rng.normal(0, 1.7, groups - 1)), np.full(groups, 0.7)
    full, without = Groups(y, se), Groups(y, se, np.arange(groups) > 0)
    assert_finds(ratio(full.sample(rng), full, without), without.log_evidence - full.log_evidence)


SHAPES = {
    "normal": (lambda z: z, standard),
    "skewed": (
        lambda z: np.log(stats.gamma.ppf(stats.norm.cdf(z), 6)),
        lambda x: (6 * x - np.exp(x)).sum(axis=1),
    ),
    "heavy": (
        lambda z: np.sinh(z / 3),
        lambda x: standard(3 * np.arcsinh(x)) - np.log1p(x**2).sum(axis=1) / 2,
    ),
}


@pytest.mark.parametrize(("shape", "rho"), [("normal", 0), ("normal", 0.8), ("skewed", 0.5), ("heavy", 0)])
def test_errors_cover_the_truth_at_about_their_nominal_rate(rng, shape, rho):
    transform, density = SHAPES[shape]
    scores = []
    for _ in range(80):
        draws = transform(autocorrelated(rng, 1000, 2, rho))
        estimate = ratio(draws, density, lambda x: density((x - 1) / 1.5))
        scores.append((estimate.value - 2 * np.log(1.5)) / estimate.se)
    assert np.mean(np.abs(scores) < ndtri(0.975)) > 0.86
    assert 0.7 < np.sqrt(np.mean(np.square(scores))) < 1.35


@pytest.mark.parametrize(
    ("size", "other", "truth"),
    [
        (8, lambda x: -np.log1p(x**2).sum(axis=1), 8 * np.log(np.pi / np.sqrt(2 * np.pi))),
        (
            6,
            lambda x: standard(x[:, :1] / 3) + standard(x[:, 1:] * np.exp(-x[:, :1])) - 5 * x[:, 0],
            np.log(3),
        ),
        (2, lambda x: standard(np.column_stack([x[:, 0] / 2, 10 * (x[:, 1] - x[:, 0] ** 2)])), np.log(0.2)),
        (300, lambda x: standard(x / 2), 300 * np.log(2)),
    ],
    ids=["Cauchy", "funnel", "banana", "too many dimensions"],
)
def test_a_shape_that_no_move_reaches_is_right_or_flagged(rng, size, other, truth):
    estimate = ratio(rng.normal(size=(2000, size)), standard, other)
    assert not estimate.reliable or estimate.value == pytest.approx(truth, abs=0.15)


def test_a_chain_that_hardly_moved_is_unreliable(rng):
    draws = np.repeat(rng.normal(size=(8, 5)), 500, axis=0)
    assert not ratio(draws, standard, lambda x: standard(x - 1)).reliable


@pytest.mark.parametrize("value", [np.nan, -np.inf, np.inf])
def test_a_density_that_is_never_finite_is_unreliable(rng, value):
    assert not ratio(rng.normal(size=(400, 2)), standard, lambda x: np.full(len(x), value)).reliable


def test_nan_far_out_counts_as_no_mass(rng):
    estimate = ratio(
        rng.normal(size=(4000, 1)), standard, lambda x: standard(x - 3) + 0 * np.log(4 - x[:, 0])
    )
    assert_finds(estimate, stats.norm.logcdf(1))


@pytest.mark.parametrize("budget", [4000, 9000, 10_000])
def test_the_budget_is_kept(rng, budget):
    other = Counted(lambda x: standard((x - 50) / 1000))
    estimate = ratio(rng.normal(size=(4000, 2)), standard, other, max_evaluations=budget)
    assert other.points <= budget
    assert not estimate.reliable


def test_bad_draws_are_refused(rng):
    with pytest.raises(InputError, match="4 equal chains"):
        ratio(rng.normal(size=(401, 1)), standard, standard)
    with pytest.raises(InputError, match="finite"):
        ratio(np.full((400, 1), np.nan), standard, standard)
