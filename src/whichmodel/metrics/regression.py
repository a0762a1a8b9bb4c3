"""Errors of predicted numbers."""

import math

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import Undefined
from whichmodel.core.wording import named_rows
from whichmodel.metrics.estimate import Measurement, mean_of


def mse(truth: pd.Series, predicted: Floats) -> Measurement:
    return mean_of(np.square(truth.to_numpy() - predicted))


def rmse(truth: pd.Series, predicted: Floats) -> Measurement:
    squared = mse(truth, predicted)
    root = math.sqrt(squared.value)
    return Measurement(root, squared.influence / (2 * root or 1))


def mae(truth: pd.Series, predicted: Floats) -> Measurement:
    return mean_of(np.abs(truth.to_numpy() - predicted))


def mape(truth: pd.Series, predicted: Floats) -> Measurement:
    observed = truth.to_numpy()
    if not observed.all():
        rows = named_rows(truth.index[observed == 0])
        raise Undefined(f"MAPE is undefined: it divides by the truth, which is zero on {rows}.")
    return mean_of(100 * np.abs((observed - predicted) / observed))


def r2(truth: pd.Series, predicted: Floats) -> Measurement:
    observed = truth.to_numpy()
    spread = mse(truth, np.full(len(observed), observed.mean()))
    # Rounding alone can give a constant a tiny variance.
    if np.ptp(observed) <= 4 * np.spacing(np.abs(observed).max()) or spread.value == 0:
        raise Undefined("R² is undefined: the truth is constant, so there is no variance to explain.")
    error = mse(truth, predicted)
    ratio = error.value / spread.value
    return Measurement(1 - ratio, (ratio * spread.influence - error.influence) / spread.value)
