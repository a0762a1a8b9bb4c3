"""Another library's regression as plain data, which the built-in engine fits again."""

from dataclasses import dataclass
from typing import NoReturn

import pandas as pd

from whichmodel.core.errors import InputError
from whichmodel.core.estimates import EstimateTable
from whichmodel.core.facets import Candidate
from whichmodel.core.origin import Origin


@dataclass(frozen=True, eq=False, repr=False)
class Translated(Candidate):
    """`formula` and `family` on the model's own `data` are the model that scored `log_lik`.

    `at_maximum` says that the library estimated every parameter by maximum likelihood. `robust` are its
    own estimates, if their errors are not the model's.
    """

    formula: str
    family: str
    data: pd.DataFrame
    origin: Origin
    log_lik: float
    at_maximum: bool
    robust: EstimateTable | None = None

    def bind(self, table: pd.DataFrame | None, seed: int) -> NoReturn:
        raise InputError("A statsmodels fit has no posterior. Give it to wm.compare, which refits it.")

    def describe(self) -> str:
        return f"statsmodels, refitted as {self.formula}; family: {self.family}"
