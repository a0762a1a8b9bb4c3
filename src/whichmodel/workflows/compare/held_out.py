"""The metrics of `score`, on a comparison's held-out predictions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.core.fits import Predicting, can
from whichmodel.core.folds import Folds
from whichmodel.decide.units import Units
from whichmodel.metrics.gather import gather
from whichmodel.metrics.task import posed
from whichmodel.workflows.compare.analysis import Analysis
from whichmodel.workflows.compare.ordering import held_out_order
from whichmodel.workflows.evaluation import Evaluation
from whichmodel.workflows.score import scorecard
from whichmodel.workflows.score_result import Scorecard


def held_out_predictions(evaluation: Evaluation) -> dict[str, Floats]:
    """NaN in the rows that the folds never test."""
    scores = {name: each.scores.get("cv_mse") for name, each in evaluation.assessments.items()}
    return {name: found.diagnostics["prediction"] for name, found in scores.items() if found}


def is_binary(evaluation: Evaluation) -> bool:
    values = evaluation.target.values
    discrete = any(fit.target.discrete for fit in evaluation.fits.values())
    return discrete and values is not None and bool(((values == 0) | (values == 1)).all())


def score_held_out(analysis: Analysis, names: Sequence[str], metric: str | None = None) -> Scorecard:
    evaluation = analysis.evaluation
    predictions, target, binary = held_out_predictions(evaluation), evaluation.target, is_binary(evaluation)
    assert target.values is not None
    tested = ~np.isnan(predictions[names[0]])
    truth = pd.Series(target.values[tested].astype(int if binary else float), target.rows[tested])
    chosen = {name: predictions[name][tested] for name in names}
    given = gather(truth.rename(target.response), chosen, None, _runs(evaluation.folds, tested), binary)
    problem, notes = posed(given, "binary" if binary else "regression", None)
    if binary:
        guesses = dict(problem.predictions)
        for name in (name for name in names if can(evaluation.fits[name], Predicting)):
            guesses[name] = replace(guesses[name], order=held_out_order(evaluation, name, tested))
        problem = replace(problem, predictions=guesses)
    # The comparison's own sizes and units, so that one set of predictions gets one verdict.
    traits, units = analysis.board.traits("cv_mse"), Units.of(evaluation.folds).take(tested)
    findings, response = [*given.findings, *notes], str(given.truth.name)
    return scorecard(problem, findings, response, metric, traits, units, analysis.case.dependence)


def _runs(folds: Folds, tested: Bools) -> Ints | None:
    """Groups; or in time, runs of about √n steps, which are nearly independent where single steps are not."""
    if folds.units is None:
        return None
    steps, units = np.unique(folds.units[tested], return_inverse=True)
    return units // int(np.sqrt(len(steps))) if folds.predicts == "future" else units
