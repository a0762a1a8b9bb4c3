import numpy as np
import pytest
from scipy.special import logsumexp

from whichmodel.core.errors import InputError, Undefined
from whichmodel.numerics import stacking
from whichmodel.numerics.stacking import stack


def normal_models(rng, rows, models, spread=0.1):
    y, sd = rng.standard_t(4, (rows, 1)), rng.uniform(0.9, 1.8, models)
    return -0.5 * ((y - rng.normal(0, spread, models)) / sd) ** 2 - np.log(sd)


def shortfall(log_densities, weights):
    """By concavity, no mixture gains more than this per row."""
    mixture = logsumexp(log_densities, b=weights, axis=1)
    return np.exp(log_densities - mixture[:, None]).mean(axis=0).max() - 1


def test_models_that_each_explain_their_own_rows_get_their_share_of_rows():
    owner = np.repeat([0, 1, 2], [1, 9, 990])
    log_densities = np.where(owner[:, None] == np.arange(3), 0.0, -np.inf)
    assert stack(log_densities) == pytest.approx([0.001, 0.009, 0.99], abs=1e-9)


def test_two_models_match_a_grid_search():
    y = np.random.default_rng(0).standard_t(3, (200, 1))
    log_densities = -0.5 * (y / [1, 4]) ** 2 - np.log([1, 4])
    grid = np.linspace(1e-5, 1 - 1e-5, 20001)
    scores = np.log(np.exp(log_densities) @ [grid, 1 - grid]).sum(axis=0)
    assert stack(log_densities)[0] == pytest.approx(grid[scores.argmax()], abs=1e-4)


@pytest.mark.parametrize(("rows", "models"), [(500, 40), (300, 1000), (100_000, 5), (1, 4), (3, 50)])
def test_the_optimum_is_reached_at_any_shape(rows, models):
    log_densities = normal_models(np.random.default_rng(1), rows, models, spread=1) - 800
    assert shortfall(log_densities, stack(log_densities)) < 1e-8


def test_the_optimum_is_reached_with_near_twins_and_impossible_cells():
    rng = np.random.default_rng(2)
    for _ in range(200):
        base = rng.normal(size=(rng.integers(1, 80), rng.integers(1, 20))) * 10 ** rng.uniform(-8, 3)
        log_densities = np.hstack([base, base + rng.normal(size=base.shape) * 10 ** rng.uniform(-15, -3)])
        log_densities[:, 1:][rng.random(log_densities[:, 1:].shape) < rng.choice([0, 0.5])] = -np.inf
        assert shortfall(log_densities, stack(log_densities)) < 1e-8


def test_stopping_short_is_an_error(monkeypatch):
    monkeypatch.setattr(stacking, "_MAX_STEPS", 1)
    with pytest.raises(Undefined, match="short of its optimum"):
        stack(normal_models(np.random.default_rng(3), 500, 40))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_cell_that_is_no_log_density_is_named(bad):
    with pytest.raises(InputError, match="position 1"):
        stack(np.array([[0, -1], [bad, -1]]))
