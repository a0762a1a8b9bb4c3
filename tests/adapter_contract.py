"""What must hold of whatever any adapter returns."""

import numpy as np

from whichmodel.core.errors import Undefined
from whichmodel.core.folds import Split
from whichmodel.engine.candidates import gather


def check_contract(model, rows, table=None):
    (candidate,) = gather({"model": model}).values()
    assert "\n" not in candidate.describe()
    assert set(candidate.needs(table).columns) <= set(() if table is None else table.columns)
    fit = candidate.bind(table, 0)
    assert len(fit.target) == rows and fit.kind
    assert fit.target.values is None or fit.target.values.shape == (rows,)
    assert fit.draws or fit.refits or fit.maximum_likelihood or fit.given_scores
    if fit.draws:
        _check_draws(fit.draws, rows)
    if fit.refits:
        splits = [Split(np.arange(start, rows, 3), rows) for start in range(2)]
        (one,) = fit.refits.predict(splits[:1])
        for method in [
            name for name in ("mean", "log_density") if _if_defined(getattr(one, name)) is not None
        ]:
            first, again = (
                np.concatenate([getattr(each, method)() for each in f.refits.predict(splits)])
                for f in (fit, candidate.bind(table, 0))
            )
            assert len(first) == sum(len(split.test) for split in splits)
            np.testing.assert_array_equal(first, again)


def _check_draws(draws, rows):
    source, some = draws.log_likelihood(), np.array([rows - 1, 0, 2])
    whole = source.block(slice(0, rows))
    assert whole.shape == (source.draws, rows) and source.draws % source.chains == 0
    np.testing.assert_allclose(source.block(slice(1, 4)), whole[:, 1:4])
    np.testing.assert_allclose(draws.log_likelihood_at(np.array([5, 1]), some), whole[[5, 1]][:, some])
    shapes = {chains.shape for chains in draws.trace().parameters.values()}
    assert shapes <= {(source.chains, source.draws // source.chains)}
    if (drawn := _if_defined(draws.replicate, np.array([5, 1]), some, np.random.default_rng(0))) is not None:
        assert (drawn.shape, drawn.dtype) == ((2, 3), np.float64)
    if joint := _if_defined(draws.joint):
        np.testing.assert_allclose(joint.log_likelihood(joint.draws[:5], some), whole[:5, some])


def _if_defined(method, *arguments):
    try:
        return method(*arguments)
    except Undefined:
        return None
