"""The contract that every criterion keeps."""

import numpy as np
import pytest
from simulated import regression

import whichmodel as wm
from whichmodel.core.facets import Fit
from whichmodel.core.quantities import BASES, QUANTITIES
from whichmodel.criteria.routes import assess
from whichmodel.criteria.setting import Setting
from whichmodel.engine.holdout import Holdout


def assessed(basis, formula):
    fit = wm.Model(formula, "poisson").fit(regression("poisson", 60))
    return assess(fit, Setting([basis], Holdout(3).folds(fit.target, None, 0), 0, basis))


@pytest.mark.parametrize("basis", BASES.values(), ids=list(BASES))
def test_a_basis_prefers_the_true_model_adds_up_from_its_rows_and_repeats_itself(basis):
    true, again, wrong = (assessed(basis, formula) for formula in ("y ~ x", "y ~ x", "y ~ z"))
    assert basis.factor * (true.values[basis.key] - wrong.values[basis.key]) > (0.1 if basis.is_error else 1)
    np.testing.assert_equal(true.values, again.values)
    assert true.values.keys() <= QUANTITIES.keys()
    if basis.ranks.goal == "predict":
        scores = true.scores[basis.key]
        assert scores.values.shape == (60,)
        assert (scores.mean if basis.is_error else scores.total) == pytest.approx(true.values[basis.key])


def test_a_fit_without_facets_is_skipped():
    assert assess(Fit(), Setting(QUANTITIES.values(), None, 0)).values == {}
