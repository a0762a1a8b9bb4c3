"""The Kaplan–Meier estimate of a survival curve."""

import numpy as np

from whichmodel.core.arrays import Bools, Floats


def kaplan_meier(times: Floats, events: Bools) -> tuple[Floats, Floats]:
    """Every distinct time, and the chance of lasting beyond it. A row censored at a time is at risk at it.

    >>> kaplan_meier(np.array([1.0, 2, 3, 3]), np.array([True, False, True, False]))
    (array([1., 2., 3.]), array([0.75 , 0.75 , 0.375]))
    """
    distinct, places, counts = np.unique(times, return_inverse=True, return_counts=True)
    at_risk = counts[::-1].cumsum()[::-1]
    return distinct, np.cumprod(1 - np.bincount(places, events) / at_risk)
