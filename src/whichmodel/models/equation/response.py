"""The form of a response, apart from any rows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats
from whichmodel.core.target import Classes
from whichmodel.formulas.censoring import Censoring
from whichmodel.formulas.formula import Formula
from whichmodel.formulas.transform import Transform
from whichmodel.models.families.base import Family
from whichmodel.models.observations import Observations


@dataclass(frozen=True, eq=False)
class ResponseForm:
    """The fields are as in `Observations`. It may be `censored` in time, or at bounds."""

    family: Family
    transform: Transform | None = None
    classes: Classes | None = None
    censored: Literal["", "time", "bounds"] = ""
    rounded: bool = False
    floored: bool = False

    @classmethod
    def of(cls, fitted: Observations) -> "ResponseForm":
        censoring = fitted.censoring
        censored: Literal["", "time", "bounds"] = (
            "" if not censoring else "bounds" if censoring.bounds else "time"
        )
        return cls(fitted.family, fitted.transform, fitted.classes, censored, fitted.rounded, fitted.floored)

    def rows(self, formula: Formula, table: pd.DataFrame) -> Observations:
        """New ones, with their trials and bounds, and no response."""
        trials = (formula.trials(table),) if self.family.has_trials else ()
        bounds = formula.bounds(table) if self.censored == "bounds" else None
        return self.blank(len(table), trials, bounds)

    def blank(
        self, rows: int, trials: tuple[Floats, ...] = (), bounds: tuple[Floats, Floats] | None = None
    ) -> Observations:
        unknown = np.full(rows, np.nan)
        censoring = Censoring(np.zeros(rows, np.intp), bounds) if self.censored else None
        return Observations(
            self.family,
            unknown,
            unknown,
            trials,
            self.transform,
            None,
            censoring,
            self.classes,
            self.rounded,
            self.floored,
        )
