"""Every metric of every model, with its interval and the paired differences."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import Undefined
from whichmodel.core.findings import Finding
from whichmodel.metrics.catalogue import CLASSIFICATION, REGRESSION, Metric
from whichmodel.metrics.estimate import Measurement
from whichmodel.metrics.pairs import paired
from whichmodel.metrics.predictions import Predictions
from whichmodel.metrics.probability import Impossible

PARTS = ("", "_low", "_high", "_se")


@dataclass(frozen=True, eq=False)
class Measurements:
    """`table` has a row for each model, and for each metric a column for each of `PARTS`."""

    table: pd.DataFrame
    pairs: pd.DataFrame
    findings: list[Finding]


def evaluate(problem: Predictions) -> Measurements:
    metrics = REGRESSION if problem.task == "regression" else CLASSIFICATION
    with np.errstate(over="ignore", invalid="ignore"):  # an overflow becomes a finding
        each = [_evaluate_one(problem, metric) for metric in metrics]
    table = pd.concat([one.table for one in each], axis=1)
    order = [metric.key for metric in metrics] + [
        metric.key + part for metric in metrics for part in PARTS[1:]
    ]
    pairs = pd.concat([one.pairs for one in each], ignore_index=True)
    findings = {(finding.model, finding.message): finding for one in each for finding in one.findings}
    return Measurements(table[order], pairs, list(findings.values()))


def _evaluate_one(problem: Predictions, metric: Metric) -> Measurements:
    rows, influences, findings = {}, [], []
    for name, prediction in problem.predictions.items():
        if metric.needs and not prediction.gives(metric.needs):
            continue
        try:
            rows[name], influence = _measured(metric, problem, prediction)
            influences.append(influence)
        except Impossible as error:
            remedy = "Give the probabilities unrounded, or keep them above 0."
            findings.append(
                Finding(error.code, str(error), "warning", name, tuple(error.rows), remedy=remedy)
            )
        except Undefined as error:
            findings.append(Finding(error.code, str(error), model=name))
    columns = [metric.key + part for part in PARTS]
    table = pd.DataFrame(list(rows.values()), list(rows), columns, float)
    stacked = np.array(influences, ndmin=2)
    pairs = paired(metric, list(rows), table[metric.key].to_numpy(), stacked, problem.units is not None)
    return Measurements(table.reindex(pd.Index(problem.predictions, name="name")), pairs, findings)


def _measured(metric: Metric, problem: Predictions, prediction: Any) -> tuple[list[float], Floats]:
    estimate = metric.measure(problem.truth, prediction)
    influence = _by_unit(estimate, problem.units)
    se = math.sqrt(influence @ influence)
    if not math.isfinite(estimate.value + 4 * se * se):
        raise Undefined(f"{metric.title} overflows: the errors are too large to compute with.")
    low, high = metric.interval(estimate, influence)
    if metric.key == "brier":
        high = min(high, 1 if problem.task == "binary" else 2)
    return [estimate.value, low, high, se], influence


def _by_unit(estimate: Measurement, units: Ints | None) -> Floats:
    """The rows of a unit may depend on each other, so their influences are summed before they are squared."""
    if units is None:
        return estimate.influence
    sums = np.bincount(units, estimate.influence).astype(float)
    return sums * math.sqrt(len(sums) / (len(sums) - 1) * (len(units) - 1) / len(units))
