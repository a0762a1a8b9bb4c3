"""A posterior of a transformed response, scored on the response itself."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from whichmodel.adapters.stored import Observed, Stored
from whichmodel.core.alignment import same_values
from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError
from whichmodel.core.facets import NewRows
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.obstacles import Seen
from whichmodel.core.predictive import Predictive
from whichmodel.formulas.formula import Formula
from whichmodel.formulas.response import Response
from whichmodel.formulas.transform import Transform

# With no table, a transform is first read at values that most take.
_TRIAL_VALUES = ([0.25, 0.5, 0.75], [1e6, 2e6, 3e6])


def on_original_scale(stored: Stored, name: str, formula: Formula, table: pd.DataFrame | None) -> Stored:
    """The observed variable `name` is the formula's left side."""
    observed, response = stored.variables[name], _response(formula, table, stored.variables[name])
    transform, modelled = response.transform, observed.target.values
    assert transform is not None
    if observed.target.discrete or observed.target.classes:
        raise InputError(f"{name} has probabilities, which a transform does not change. Leave response out.")
    if modelled is None and len(response.values) != len(observed.target):
        raise InputError(
            f"It has {len(observed.target):,} rows, and the table {len(response.values):,}. Use the same."
        )
    comparable = modelled is not None and len(modelled) == len(response.values)
    if comparable and not same_values(transform.forward(response.values), np.asarray(modelled)):
        raise InputError(
            f"The fit and the table have different responses: {name} is not {transform.text} of the table's."
        )
    y = response.values if modelled is None else transform.inverse(modelled)
    censoring, falling = observed.target.censoring, _is_falling(transform, y)
    # A censored row has a probability, which is the same on any scale.
    log_slope = np.where(0 if censoring is None else censoring, 0.0, transform.log_slope(y))
    if not np.isfinite(log_slope).all() or not (
        modelled is None or np.allclose(transform.forward(y), modelled)
    ):
        raise InputError(f"The values of {name} cannot be {transform.text}. Check the response.")
    if stored.density is not None:
        stored.density.log_slopes[name] = log_slope

    def log_likelihood() -> LogLikelihood:
        source = observed.log_likelihood()
        return replace(source, block=lambda rows: source.block(rows) + log_slope[rows])

    target = replace(observed.target, response=response.name, values=y, discrete=False)
    target = replace(target, censoring=-censoring) if falling and censoring is not None else target
    own = observed.replicates
    turned = Observed(
        target,
        observed.log_likelihood if observed.computed else cache(log_likelihood),
        own and (lambda draws, rows: transform.inverse(own(draws, rows))),
        observed.computed,
        transform=transform,
    )
    jacobian, evidence = float(log_slope.sum()), stored.evidence
    return replace(
        stored,
        variables={**stored.variables, name: turned},
        evidence=evidence and replace(evidence, value=evidence.value + jacobian),
        jacobian=jacobian,
    )


def _response(formula: Formula, table: pd.DataFrame | None, observed: Observed) -> Response:
    (column,) = formula.names
    if table is not None and has_response(formula, table):
        return _transformed(formula.response(table))
    if observed.target.values is not None:
        for values in _TRIAL_VALUES:
            with suppress(InputError):
                trial = _transformed(formula.response(pd.DataFrame({column: values})))
                assert trial.transform is not None
                y = trial.transform.inverse(observed.target.values)
                # One that centres or scales would differ on other values, and cannot be undone.
                if (found := formula.response(pd.DataFrame({column: y}))).transform == trial.transform:
                    return found
    raise InputError(
        f"The values of {column} cannot be found from the fit alone. Pass the table that has them."
    )


def has_response(formula: Formula, table: pd.DataFrame) -> bool:
    with suppress(InputError):
        return bool(formula.needs(table).columns)
    return False


def _transformed(response: Response) -> Response:
    if response.transform is None:
        raise InputError('response must be a transform of one column, such as "log(y)".')
    return response


def _is_falling(transform: Transform, y: Floats) -> bool:
    return bool(transform.forward(y.max()) < transform.forward(y.min()))


@dataclass(frozen=True, eq=False)
class TurnedBack(NewRows):
    modelled: NewRows
    transform: Transform
    knows_its_error = False

    def predict(self, table: pd.DataFrame) -> Predictive:
        return _TurnedRows(self.modelled.predict(table), self.transform)

    def has_seen(self) -> Seen:
        return self.modelled.has_seen()


@dataclass(frozen=True, eq=False)
class _TurnedRows(Predictive):
    modelled: Predictive
    transform: Transform

    def draws(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Each draw stands for its own mean, which is not the inverse of the modelled one."""
        drawn = self.transform.inverse(self.modelled.draws(count, rng)[1])
        return drawn, drawn
