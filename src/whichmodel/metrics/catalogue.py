"""Every metric, in the order in which it is shown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from whichmodel.core.arrays import Floats
from whichmodel.metrics import labels, probability, ranking, regression
from whichmodel.metrics.estimate import (
    Interval,
    Measurement,
    complement_interval,
    loss_interval,
    share_interval,
)


@dataclass(frozen=True)
class Metric:
    """`needs` is the part of a classifier's `Guess` that `measure` reads. `test` is that of a difference."""

    key: str
    title: str
    measure: Callable[[Any, Any], Measurement]
    interval: Callable[[Measurement, Floats], Interval]
    needs: Literal["labels", "scores", "probabilities"] | None = None
    test: Literal["t", "DeLong", "McNemar"] = "t"

    @property
    def is_loss(self) -> bool:
        return self.interval is loss_interval


REGRESSION = (
    Metric("mse", "MSE", regression.mse, loss_interval),
    Metric("rmse", "RMSE", regression.rmse, loss_interval),
    Metric("mae", "MAE", regression.mae, loss_interval),
    Metric("mape", "MAPE", regression.mape, loss_interval),
    Metric("r2", "R²", regression.r2, complement_interval),
)
CLASSIFICATION = (
    Metric("accuracy", "accuracy", labels.accuracy, share_interval, "labels", "McNemar"),
    Metric("balanced_accuracy", "balanced accuracy", labels.balanced_accuracy, share_interval, "labels"),
    Metric("precision", "precision", labels.precision, share_interval, "labels"),
    Metric("recall", "recall", labels.recall, share_interval, "labels"),
    Metric("f1", "F1", labels.f1, share_interval, "labels"),
    Metric("auc", "AUC", ranking.auc, share_interval, "scores", "DeLong"),
    Metric("ap", "average precision", ranking.average_precision, share_interval, "scores"),
    Metric("brier", "Brier score", probability.brier, loss_interval, "probabilities"),
    Metric("log_loss", "log loss", probability.log_loss, loss_interval, "probabilities"),
)
METRICS = {metric.key: metric for metric in (*REGRESSION, *CLASSIFICATION)}

# The verdict rests on the first that every model has: proper scores, then the order, then the labels.
PREFERRED = ("mse", "mae", "log_loss", "brier", "auc", "balanced_accuracy")
