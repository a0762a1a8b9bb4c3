"""An estimator with a formula."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from whichmodel.adapters.estimators import anatomy, trials
from whichmodel.adapters.estimators.features import FormulaFeatures
from whichmodel.adapters.estimators.fit import EstimatorFit
from whichmodel.adapters.estimators.learner import Learner
from whichmodel.adapters.estimators.outcome import read_outcome
from whichmodel.core.errors import InputError
from whichmodel.core.facets import Candidate, Needs
from whichmodel.formulas.formula import parse


@dataclass(frozen=True, eq=False)
class Estimator(Candidate):
    """A scikit-learn estimator or pipeline, with a formula that names its response and predictors.

    A fresh clone is fitted in each fold, tuning included. It gets a DataFrame, with your own types, labels
    and gaps wherever it can take them. A classifier gets a log score if it has `predict_proba`. Others are
    ranked by squared error.

    >>> import numpy as np, whichmodel as wm
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> x = np.linspace(-3, 3, 100)
    >>> tree = wm.Estimator(DecisionTreeRegressor(max_depth=2), "y ~ x")
    >>> result = wm.compare({"line": "y ~ x", "tree": tree}, {"x": x, "y": np.sign(np.cos(x)) + x / 100})
    >>> result.basis, result.verdict.best
    ('cv_mse', 'tree')
    """

    estimator: Any
    formula: str

    def __post_init__(self) -> None:
        if not anatomy.is_estimator(self.estimator):
            raise InputError(
                'Give an estimator that predicts, then a formula: wm.Estimator(Ridge(), "y ~ x").'
            )
        if not isinstance(self.formula, str):
            raise InputError(f'A formula is text, such as "y ~ x", not {self.formula!r}.')
        anatomy.require_refittable(self.estimator)
        if (formula := parse(self.formula)).has_offset:
            raise InputError("An estimator cannot take an offset. Make it a predictor.")
        if formula.parameters:
            raise InputError(
                f"An estimator has no {formula.parameters[0]}. Remove the part after the semicolon."
            )
        if formula.is_multilevel:
            raise InputError("An estimator cannot take a group term or s(). Write C(g), or ns(x, df=4).")

    def needs(self, table: pd.DataFrame | None) -> Needs:
        if table is None:
            raise InputError(f"The estimator of {self.formula} needs a table. Pass it after the models.")
        formula = parse(self.formula)
        needs = formula.needs(table)
        return Needs(needs.columns, needs.labels, formula.only_plain(table))

    def takes_gaps(self, table: pd.DataFrame) -> bool:
        return trials.takes_gaps(self._learner(table, 0))

    def bind(self, table: pd.DataFrame | None, seed: int) -> EstimatorFit:
        assert table is not None
        return EstimatorFit(self._learner(table, seed), parse(self.formula), table)

    def describe(self) -> str:
        return f"{self.formula}; {' '.join(repr(self.estimator).split())}"

    def _learner(self, table: pd.DataFrame, seed: int) -> Learner:
        formula = parse(self.formula)
        outcome = read_outcome(formula, table, anatomy.classifies(self.estimator))
        learner = Learner(self.estimator, FormulaFeatures(formula, table), outcome, seed)
        return replace(learner, mistakes_categories=trials.mistakes_categories(learner))
