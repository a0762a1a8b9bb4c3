"""Monotone maps between a standard normal and distributions that are a little skewed or heavy-tailed."""

import numpy as np

from whichmodel.core.arrays import Floats


def skewed(z: Floats | float, skew: Floats) -> Floats:
    """A shifted lognormal with mean 0, variance 1 and about this skew."""
    if not skew.any():
        return z + skew
    sd = skew / (3 + 0.28 * skew**2) + 1e-9  # Within 2% of the exact root, up to a skew of 2.
    return np.expm1(sd * z - sd**2 / 2) / (np.sign(sd) * np.sqrt(np.expm1(sd**2)))


def from_student(t: Floats, df: Floats) -> Floats:
    """The normal score with about the same tail (Wallace 1959)."""
    return np.sign(t) * np.sqrt((df - 0.5) * np.log1p(t**2 / df))


def to_student(z: Floats, df: Floats) -> Floats:
    return np.sign(z) * np.sqrt(df * np.expm1(z**2 / (df - 0.5)))
