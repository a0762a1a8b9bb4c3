"""Monotone maps between a standard normal and distributions that are a little skewed or heavy-tailed."""

import numpy as np

from whichmodel.core.arrays import Floats


def skewed(z: Floats | float, skew: Floats) -> Floats:
    """A shifted lognormal with mean 0, variance 1 and this skew."""
    if not skew.any():
        return z + skew
    spread = 2 * np.sinh(np.arcsinh(skew / 2) / 3) + 1e-9  # The root of t³ + 3t = skew.
    sd = np.copysign(np.sqrt(np.log1p(spread**2)), spread)
    return np.expm1(sd * z - sd**2 / 2) / spread


def from_student(t: Floats, df: Floats) -> Floats:
    """The normal score with about the same tail."""
    return np.sign(t) * np.sqrt((df - 0.5) * np.log1p(t**2 / df))


def to_student(z: Floats, df: Floats) -> Floats:
    return np.sign(z) * np.sqrt(df * np.expm1(z**2 / (df - 0.5)))
