"""The default average, judged on fresh rows."""

import numpy as np
import pytest
from scipy.special import logsumexp
from simulated import exact_loo, flat_predictive, regression, with_intercept

import whichmodel as wm
from whichmodel.decide.decision import Traits
from whichmodel.decide.prediction import decide
from whichmodel.decide.units import Units
from whichmodel.numerics.stacking import stack

FRESH = 4000


def one_column_each(rng, rows, effects, noise):
    """The decision among the empty model and one for each column, their LOO, and their fresh scores."""
    x = rng.normal(size=(rows + FRESH, len(effects)))
    y = x @ effects + rng.normal(0, noise, len(x))
    designs = [with_intercept(x, columns) for columns in [[], *([column] for column in range(len(effects)))]]
    held_out = {model: exact_loo(design[:rows], y[:rows]) for model, design in enumerate(designs)}
    fresh = [flat_predictive(d, y, slice(rows), slice(rows, None)).logpdf(y[rows:]) for d in designs]
    traits = {model: Traits(design.shape[1] + 1) for model, design in enumerate(designs)}
    return (
        decide(held_out, traits, Units(), averaged=True),
        np.array(list(held_out.values())),
        np.array(fresh),
    )


def mean_score(fresh, weights):
    return logsumexp(fresh, axis=0, b=np.array(list(weights))[:, None]).mean()


def test_among_noise_it_beats_plain_stacking_on_fresh_rows():
    rng, gains = np.random.default_rng(0), []
    for _ in range(40):
        decision, held_out, fresh = one_column_each(rng, 60, np.zeros(15), 1)
        gains.append(
            mean_score(fresh, decision.average.weights.values()) - mean_score(fresh, stack(held_out.T))
        )
    assert np.mean(gains) > 2 * np.std(gains) / np.sqrt(len(gains))


def test_with_many_rows_it_becomes_stacking():
    decision, held_out, _ = one_column_each(np.random.default_rng(0), 20_000, np.array([1, 0.9, 0.8]), 0.5)
    assert list(decision.average.weights.values()) == pytest.approx(stack(held_out.T), abs=0.005)


def test_every_gain_that_is_claimed_shows_on_fresh_rows():
    rng, claims = np.random.default_rng(1), []
    for _ in range(80):
        rows, effects = rng.integers(100, 1000), rng.uniform(0, 1.5) * rng.uniform(0.7, 1, rng.integers(2, 5))
        decision, _, fresh = one_column_each(rng, rows, effects, 0.5)
        if gain := decision.average.gain:
            real = mean_score(fresh, decision.average.weights.values()) - fresh[decision.recommended].mean()
            claims.append((gain.total, gain.se, rows * real))
    claimed, errors, real = np.array(claims).T
    assert len(claimed) >= 15
    assert (real > 0).all()
    assert np.mean(claimed - 2 * errors > real) <= 0.1
    assert claimed.mean() < 1.1 * real.mean()


def test_the_column_the_method_and_predict_share_the_weights():
    result = wm.compare(["y ~ x", "y ~ x + z", "y ~ 1"], regression(n=100))
    weights, new = result.weights(), {"x": [2.0], "z": [3.0]}
    assert weights.tolist() == result.table["weight"].tolist()
    assert weights.sum() == pytest.approx(1) and weights["y ~ 1"] == 0
    assert weights.tolist() != pytest.approx(result.weights("stacking").tolist(), abs=0.05)
    means = [fit.predict(new)["mean"].item() for fit in result.fits.values()]
    assert result.predict(new)["mean"].item() == pytest.approx(weights @ means, abs=0.02)
