"""Deciding among models that a search picked, whose scores have paid for the picking."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.quantities import Quantity
from whichmodel.core.record import Record
from whichmodel.decide.decision import Decision, Traits
from whichmodel.decide.information import decide_by_information
from whichmodel.decide.prediction import Field
from whichmodel.decide.scoreboard import Scoreboard
from whichmodel.decide.units import Units


@dataclass(frozen=True)
class Yardstick:
    """It turns a `basis` into the elpd of independent rows, which is what a search's charges are in."""

    basis: Quantity
    one_elpd: float = 1.0
    design_effect: float = 1.0

    def totals(self, record: Record) -> dict[str, float]:
        basis, unit = self.basis, self.one_elpd * self.design_effect
        totals = record.column(basis.key)
        if basis.is_error:
            totals = {name: float(np.nansum(rows)) for name, rows in record.pointwise(basis).items()}
        return {name: basis.factor * total / unit for name, total in totals.items()}


def yardstick(record: Record, basis: Quantity) -> Yardstick:
    scores = {name: basis.factor * rows for name, rows in record.pointwise(basis).items()}
    if basis.ranks.scale == "deviance" or not scores:
        return Yardstick(basis)
    tested = ~np.isnan(next(iter(scores.values())))
    if not (finite := {name: rows[tested] for name, rows in scores.items() if rows[tested].min() > -np.inf}):
        return Yardstick(basis)
    units = Units.of(record.folds).take(tested)
    models = Field(finite, dict.fromkeys(finite, Traits()), units, basis.ranks.scale)
    return Yardstick(basis, models.one_elpd or 1.0, _design_effect(models))


def _design_effect(models: Field) -> float:
    """A high one, since a term that follows the groups or the trend is the likeliest to be luck."""
    ratios = models.variance_ratios(np.array([gap.se > 0 for gap in models.gaps]))
    return float(np.clip(np.quantile(ratios, 0.75), 1, models.scores.shape[1] / 2)) if len(ratios) else 1.0


@dataclass(frozen=True, eq=False)
class SearchBoard(Scoreboard):
    """The search's `gaps` rank the models and weight them. Their held-out rows give the paired errors."""

    gaps: Mapping[str, float] = field(default_factory=dict)
    design_effect: float = 1.0

    def gains(self, basis: Quantity) -> dict[str, Floats]:
        """Each model's rows, all moved alike so that their totals have the search's gaps."""
        rows = {name: own for name, own in super().gains(basis).items() if np.isfinite(np.nansum(own))}
        first = np.nansum(next(iter(rows.values()), 0))
        return {
            name: own
            + (first + self.design_effect * self.gaps[name] - np.nansum(own)) / np.isfinite(own).sum()
            for name, own in rows.items()
        }

    @cached_property
    def by_prediction(self) -> Decision:
        """An unreliable held-out score does not count against a model that was not ranked on it.

        Of two spellings of one model, the search's first speaks for both.
        """
        in_order = enumerate(self.traits(self.basis).items())
        traits = {name: replace(own, reliable=True, length=place) for place, (name, own) in in_order}
        gaps = {name: self.gaps[name] for name in self.record.models}
        decision = decide_by_information(gaps, self.gains(self.basis), traits, Units.of(self.record.folds))
        return replace(decision, luck=None)
