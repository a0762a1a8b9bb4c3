"""Gather what the verdict must weigh beside the decision: misfit, dependence and unreliable scores."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from whichmodel.checks import misfit
from whichmodel.core.findings import Finding
from whichmodel.core.fits import Fit
from whichmodel.decide.decision import Standing
from whichmodel.present.verdict.case import Case, Doubt
from whichmodel.present.verdict.cautions import dependence_finding
from whichmodel.regression.fit import RegressionFit
from whichmodel.workflows.compare.caveats import caveats
from whichmodel.workflows.compare.checking import Checker
from whichmodel.workflows.compare.cure import find_cure, other_families
from whichmodel.workflows.compare.table import tabulate
from whichmodel.workflows.independence import find_dependence, rerun
from whichmodel.workflows.parallel import Workers
from whichmodel.workflows.scoreboard import Scoreboard

# With more rows in doubt than this share, the rest are no longer the same question.
_MOST_DOUBTED = 0.1
# The findings that make a score unreliable. Bad chains come first, since they raise Pareto k too.
_CAUSES = ("convergence", "evidence_unreliable", "high_k")


def judge(
    board: Scoreboard, checker: Checker, table: pd.DataFrame | None, workers: Workers
) -> tuple[Case, list[Finding]]:
    """`table` has every column, on the rows compared."""
    evaluation, decision, seed = board.evaluation, board.decision, checker.seed
    case = Case(decision, board.basis, tabulate(board), evaluation.folds, len(evaluation.target))
    if board.goal == "identify":
        widths = board.winners_by_width()
        case = replace(
            case, by_prediction=board.by_prediction, winners_by_width=widths, has_odds=bool(board.odds)
        )
    if doubted := decision.named(Standing.UNRELIABLE):
        doubts = {name: _doubt(board, name) for name in doubted}
        case = replace(case, doubts=doubts, without_doubted_rows=_without_doubted_rows(board, doubted))

    misfits = checker.run_routine(decision)
    if (check := checker.routine.get(decision.leader)) and check.failed:
        families = other_families(evaluation, decision.leader)
        cure = find_cure(evaluation, decision.leader, families, seed) if families else None
        case = replace(case, misfit=misfit.misfit(check), cure=cure, families_tried=families)
    misfits = [_with_remedy(found, case, evaluation.fits) for found in misfits]

    # A group or a time that the user named is taken on trust, but evidence makes no use of a time.
    predicts, names = evaluation.folds.predicts, [decision.leader, *decision.best_first]
    trusted = predicts == "group" or (predicts, board.goal) == ("future", "predict")
    if dependent := [] if trusted else find_dependence(evaluation, names, table, checker.routine, seed):
        comparable = board.goal == "predict" and not case.alone
        apart = rerun(board, dependent[0], seed, workers) if comparable else None
        case = replace(case, dependence=dependent[0], rerun=apart)
    warnings = [dependence_finding(found, case.by_evidence) for found in dependent]
    return case, [*misfits, *warnings, *caveats(board)]


def _with_remedy(found: Finding, case: Case, fits: Mapping[str, Fit]) -> Finding:
    """What was measured replaces the guess at a remedy."""
    leader = case.decision.leader
    if found.code != "misfit":
        return found
    if found.model != leader:
        return found if case.misfit else replace(found, remedy="")
    if not isinstance(fits[leader], RegressionFit):
        return found
    if case.cure is None:
        return replace(found, remedy="Look for a missing predictor, or transform the response.")
    remedy = f"Try the {case.cure.family} family."
    return replace(found, remedy=remedy, numbers={**found.numbers, "gain": case.cure.gain.total})


def _doubt(board: Scoreboard, name: str) -> Doubt:
    assessment = board.evaluation.assessments[name]
    # The last of each code, since groups are scored after rows.
    remedies = {found.code: found.remedy for found in assessment.findings if found.severity == "warning"}
    remedy = next((remedies[code] for code in _CAUSES if code in remedies), "See the findings.")
    return Doubt(assessment.doubts[board.basis], remedy)


def _without_doubted_rows(board: Scoreboard, doubted: list[str]) -> tuple[int, str | None] | None:
    if board.goal == "identify" or len(board.decision.behind) < 2:
        return None
    marked = np.zeros(len(board.evaluation.target), bool)
    for assessment in (board.evaluation.assessments[name] for name in doubted):
        unconverged = any((f.code, f.severity) == ("convergence", "warning") for f in assessment.findings)
        if unconverged or (rows := assessment.scores[board.basis].diagnostics.get("unreliable")) is None:
            return None  # Every row is in doubt.
        marked |= rows > 0
    if not 0 < marked.mean() <= _MOST_DOUBTED:
        return None
    return int(marked.sum()), board.without_rows(marked).recommended
