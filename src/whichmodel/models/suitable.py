"""The families that suit a response."""

import numpy as np

from whichmodel.formulas.response import Response
from whichmodel.models.families import FAMILIES
from whichmodel.models.families.base import Family

# Student-t errors collapse onto a value that so many rows share, and then have no maximum.
_MOST_TIED = 0.2


def suitable_families(response: Response) -> list[str]:
    """
    >>> import pandas as pd
    >>> suitable_families(Response("y", np.array([0.5, 1, 2, 4, 8, 9]), pd.RangeIndex(6)))
    ['normal', 'student', 'lognormal', 'gamma']
    """
    if response.two_valued:
        return ["bernoulli"]
    return [name for name, family in FAMILIES.items() if _suits(family, response)]


def _suits(family: Family, response: Response) -> bool:
    values = response.values
    if family.has_trials != (response.trials is not None):
        return False
    if family.distribution == "student" and np.unique(values, return_counts=True)[1].max() > _MOST_TIED * len(
        values
    ):
        return False
    if response.transform is not None:  # It stands in for a link, so only the errors are left to choose.
        return family.support == Family.support
    return bool(family.supports(values).all())
