"""What a comparison's report holds beyond its summary: every column, the parameters and the provenance."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from whichmodel.present.comparison_tables import full_tables, parameter_table
from whichmodel.present.report import fingerprint
from whichmodel.present.summary import Table
from whichmodel.present.verdict.standings import marks
from whichmodel.regression.describe import summary
from whichmodel.regression.model import Model
from whichmodel.workflows.compare.analysis import Analysis


def details(analysis: Analysis) -> Iterator[Table]:
    chosen = analysis.decision.leader
    if trace := analysis.trace(chosen):
        yield parameter_table(summary(trace, 0.95), chosen, trace.sampler)
    yield from full_tables(analysis.case.table, marks(analysis.decision))


def provenance(analysis: Analysis) -> dict[str, str]:
    evaluation, odds = analysis.evaluation, analysis.board.odds
    table = evaluation.table
    if table is None or not len(table.columns):
        table = pd.DataFrame({"y": evaluation.target.values}, evaluation.target.rows)
    goal = f"{analysis.board.goal}, ranked on {analysis.board.basis}"
    return {
        "Data": fingerprint(table),
        "Candidates": "\n".join(
            f"{i}. {_candidate(analysis, name)}" for i, name in enumerate(evaluation.candidates, 1)
        ),
        "Goal": goal + (f", with prior odds {odds}" if odds else ""),
        "Held out": evaluation.folds.description,
        "Seed": str(analysis.seed),
    }


def _candidate(analysis: Analysis, name: str) -> str:
    """With the family and the sampler that were used, where the candidate left them open."""
    candidate, fit = analysis.evaluation.candidates[name], analysis.evaluation.fits.get(name)
    text = candidate.describe()
    if fit is not None and isinstance(candidate, Model):
        resolved = replace(candidate, family=fit.kind, sampler="auto")
        text = f"{resolved.describe()}; sampler: {fit.trace().sampler}"
    if not (isinstance(candidate, Model) and name.startswith(candidate.formula.strip())):
        text = f"{name}: {text}"
    return text if fit is not None else f"{text} (could not be fitted)"
