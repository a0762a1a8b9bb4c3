import numpy as np
import pytest
from scipy.stats import multivariate_normal

from whichmodel.numerics.ridge import Ridge, RidgeSums, whitened


@pytest.mark.parametrize("seed", range(3))
def test_eliminating_the_groups_gives_the_dense_answer(seed):
    rng = np.random.default_rng(seed)
    x, y, codes = rng.normal(size=(30, 4)), rng.normal(size=30), np.arange(30) % 6
    weights, variances = rng.uniform(0.2, 3, 30), rng.uniform(0.1, 2, 5)
    dense, prior = np.hstack([x, np.eye(6)[codes]]), np.append(variances[:4], [variances[4]] * 6)
    covariance = np.linalg.inv((dense.T * weights) @ dense + np.diag(1 / prior))

    ridge = Ridge(RidgeSums.of(x, weights, codes), variances[:4], variances[4], x, codes, weights * y)
    assert ridge.mean(x, codes) == pytest.approx(dense @ covariance @ dense.T @ (weights * y))
    assert ridge.variance(x, codes) == pytest.approx((dense @ covariance @ dense.T).diagonal())
    learned = 1 - covariance.diagonal() / prior
    assert [*ridge.learned, ridge.learned_by_groups] == pytest.approx([*learned[:4], learned[4:].sum()])
    noise = np.diag(1 / weights)
    with_effects, without = (
        multivariate_normal.logpdf(y, cov=own) for own in (noise + dense * prior @ dense.T, noise)
    )
    assert ridge.log_evidence == pytest.approx(with_effects - without)

    even = whitened(x, weights, codes, variances[4])
    assert even.T @ even == pytest.approx(
        x.T @ np.linalg.solve(noise + variances[4] * (codes[:, None] == codes), x)
    )
