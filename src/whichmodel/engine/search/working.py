"""Scoring subsets by one weighted least-squares problem, which can allow for group effects."""

import numpy as np
import pandas as pd
from scipy.linalg import orth

from whichmodel.core.arrays import Floats
from whichmodel.engine.search.scorers import LeastSquares, Scorer, Summed
from whichmodel.engine.search.space import Space
from whichmodel.formulas.formula import parse
from whichmodel.models.fit import RegressionFit
from whichmodel.models.shrunk.blocks import Given, GroupEffects
from whichmodel.models.shrunk.inputs import Values
from whichmodel.models.shrunk.members import Member
from whichmodel.models.shrunk.regression import BlockValues, Shrunk
from whichmodel.numerics.ridge import whitened
from whichmodel.numerics.subsets import SubsetSquares, TermColumns, residuals_of

_MOST_COLUMNS = 200


def grouped_scorer(space: Space, base: RegressionFit, table: pd.DataFrame, groups: pd.Series) -> Scorer:
    """As if every model had an intercept for each group, whose variance is that beside all the terms."""
    data, held, rows = base.training.data, base.training.orthonormal(), len(table)
    free = TermColumns.beyond(held, *space.columns(table), len(space)).matrix
    strongest = np.argsort(-np.abs(data.observations.linearised() @ free), kind="stable")[:_MOST_COLUMNS]
    codes, levels = pd.factorize(groups)
    values = BlockValues(Values(rows, {}, {}, {"": codes}, data.location.offset))
    kept = residuals_of(np.full((rows, 1), rows**-0.5), held)
    given = {"kept": kept, "free": free[:, strongest]}
    blocks = [
        *(Given(kind, matrix * np.sqrt(rows)) for kind, matrix in given.items()),
        GroupEffects("", len(levels)),
    ]
    return working_scorer(
        space, Member(data.observations, values, blocks), table, base.training.parameter_count
    )


def working_scorer(space: Space, member: Member, table: pd.DataFrame, parameters: float) -> Scorer:
    """The likelihood to second order around the member's fit, with its group variances."""
    fixed = space.outline.formula(
        term.text for term in space.outline.terms if term.factors and term not in space.free
    )
    held, (matrix, owners) = parse(fixed).design(table), space.columns(table)
    parts = []
    for fit in member.parts:
        response = fit.pulls / fit.weights
        own, rest = _whitened(
            fit, held.with_ones if held.intercept else held.matrix, np.column_stack([matrix, response])
        )
        columns = TermColumns.beyond(own, rest[:, :-1], owners, len(space))
        squares = SubsetSquares(columns, residuals_of(own, rest[:, -1]))
        parts.append(
            LeastSquares(
                squares,
                parameters / max(len(member.parts) - 1, 1),
                len(table) if fit.observations.gaussian else None,
            )
        )
    return Summed(parts) if parts[1:] else parts[0]


def _whitened(fit: Shrunk, held: Floats, others: Floats) -> tuple[Floats, Floats]:
    """An orthonormal basis of what every model has, and the other columns. Each prior is a further row."""
    groups = [
        (b, variance)
        for b, variance in zip(fit.blocks, fit.variances, strict=False)
        if isinstance(b, GroupEffects)
    ]
    effects = np.hstack(
        [held[:, :0], *(fit.training.of(block) * np.sqrt(variance) for block, variance in groups)]
    )
    joined = whitened(np.hstack([effects, held, others]), fit.weights, fit.codes, fit.variances[-1])
    joined = np.vstack([joined, np.eye(effects.shape[1], joined.shape[1])])
    always, rest = np.split(joined, [effects.shape[1] + held.shape[1]], axis=1)
    return orth(always / np.maximum(np.linalg.norm(always, axis=0), 1e-300)), rest
