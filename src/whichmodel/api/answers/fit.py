"""A model that has only its predictions to offer: one of a saved result, or a search's average."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from whichmodel.api.answers.contents import Usage
from whichmodel.core.errors import InputError
from whichmodel.core.facets import NewRows
from whichmodel.core.intervals import checked_times
from whichmodel.prediction.table import predict


@dataclass(frozen=True, eq=False, repr=False)
class PredictingFit:
    """`kind` is its family, its library, or "average"."""

    kind: str
    new_rows: NewRows | None
    usage: Usage

    def predict(self, data: Any, level: float = 0.95, *, times: ArrayLike | None = None) -> pd.DataFrame:
        """As the result's `predict`, from this model alone."""
        if self.new_rows is None:
            raise InputError(f"Only the scores of this {self.kind} model were saved, so it cannot predict.")
        at = checked_times(times, self.usage.times)
        return predict({self.new_rows: 1.0}, self.usage.read(data), level, self.usage.seed, at).told()

    def release(self) -> None:
        """It holds no rows."""

    def __repr__(self) -> str:
        return f"<{self.kind} model>"
