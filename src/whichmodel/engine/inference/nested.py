"""Tests of the models that are nested in others."""

from collections.abc import Sequence

import pandas as pd

from whichmodel.engine.binding import Bound
from whichmodel.engine.case import Case

COLUMNS = ("small", "large", "statistic", "df", "p", "test", "note")


def nested_tests(bound: Bound, case: Case, names: Sequence[str], searched: bool) -> pd.DataFrame:
    return pd.DataFrame(columns=list(COLUMNS))
