"""The families that suit a response."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from whichmodel.formulas.response import Response
from whichmodel.models.families import FAMILIES
from whichmodel.models.families.base import Family
from whichmodel.models.families.classes import ClassFamily
from whichmodel.models.families.zeros import ExtraZeros

# Student-t errors collapse onto a value that so many rows share, and then have no maximum.
_MOST_TIED = 0.2
# Whole numbers pass for ratings if there are at most so many, in a run, with so many rows at each.
_MOST_RATINGS, _FEWEST_AT_EACH = 11, 2
_FEWEST_ZEROS = 2


def default_family(response: Response) -> str:
    if response.trials is not None:
        return "binomial"
    if response.classes:
        return "ordinal" if response.ordered else "categorical"
    if response.censoring and response.censoring.bounds is None and not response.transform:
        return "weibull"
    return "bernoulli" if response.two_valued else "normal"


def suitable_families(response: Response, parameters: Collection[str] = ()) -> list[str]:
    """Those that have all the `parameters` that a formula gives a predictor.

    >>> import pandas as pd
    >>> suitable_families(Response("y", np.array([0.5, 1, 2, 4, 8, 9]), pd.RangeIndex(6)))
    ['normal', 'student', 'lognormal', 'gamma', 'weibull', 'loglogistic']
    """
    if response.two_valued:
        return ["bernoulli"]
    if response.classes:
        return ["ordinal", "categorical"][int(not response.ordered) :]
    traits = _Traits(response)
    names = [name for name, family in FAMILIES.items() if traits.suit(family)]
    # With none left, reading the default says which families have the parameter.
    having = [name for name in names if set(parameters) <= {extra.name for extra in FAMILIES[name].extras}]
    return having or [default_family(response)]


class _Traits:
    def __init__(self, response: Response) -> None:
        self._response, self._values = response, response.values

    def suit(self, family: Family) -> bool:
        response, censoring = self._response, self._response.censoring
        if family.has_trials != (response.trials is not None):
            return False
        if family.distribution == "student" and self._counts.max() > _MOST_TIED * self._counts.sum():
            return False
        if response.transform is not None:  # It stands in for a link, so only the errors are left to choose.
            return family.support == Family.support
        if censoring and (family.discrete or family.spike):
            return False
        if censoring and censoring.bounds is None and family.support != FAMILIES["weibull"].support:
            return False
        if isinstance(family, ClassFamily):
            return family.distribution == "ordinal" and self._are_ratings
        if isinstance(family, ExtraZeros) and not (self._has_zeros and family.discrete == self._are_whole):
            return False
        return bool(family.supports(self._values).all())

    @cached_property
    def _counts(self) -> np.ndarray:
        """Of each value that is known."""
        censoring = self._response.censoring
        return np.unique(
            self._values[censoring.sides == 0] if censoring else self._values, return_counts=True
        )[1]

    @cached_property
    def _are_whole(self) -> bool:
        return not (self._values % 1).any()

    @property
    def _has_zeros(self) -> bool:
        return int((self._values == 0).sum()) >= _FEWEST_ZEROS

    @property
    def _are_ratings(self) -> bool:
        in_a_run = self._are_whole and len(self._counts) == np.ptp(self._values) + 1
        return bool(
            in_a_run and 2 < len(self._counts) <= _MOST_RATINGS and self._counts.min() >= _FEWEST_AT_EACH
        )
