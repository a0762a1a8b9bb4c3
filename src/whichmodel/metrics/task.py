"""Is this regression or classification?"""

from collections.abc import Hashable
from typing import get_args

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError
from whichmodel.core.findings import Finding
from whichmodel.core.wording import named_rows, suggestion
from whichmodel.metrics.classifiers import read_classifiers
from whichmodel.metrics.gather import Column, Gathered
from whichmodel.metrics.predictions import Predictions, Task

_FEW_CLASSES = 20


def posed(given: Gathered, task: Task | None, positive: Hashable | None) -> tuple[Predictions, list[Finding]]:
    """The problem that these columns pose, and notes on how they were read."""
    if task is not None and task not in get_args(Task):
        raise InputError(f"There is no task {task!r}. {suggestion(str(task), get_args(Task))}")
    chosen = task or ("binary" if positive is not None else _inferred(given))
    if positive is not None and chosen != "binary":
        raise InputError(
            f"A positive class belongs to a binary task, not to {chosen}. Leave one of them out."
        )
    units = None if given.units is None else pd.factorize(given.units)[0]
    if units is not None and not units.any():
        raise InputError("All rows are in one group, so there is no error to estimate. Give at least two.")
    if chosen == "regression":
        truth = pd.Series(_numbers(given.truth, "The truth"), given.truth.index, name=given.truth.name)
        numbers = {name: _numbers(column, repr(name)) for name, column in given.predictions.items()}
        return Predictions(truth, numbers, units), []
    classes, guesses, findings = read_classifiers(given, chosen == "binary", positive)
    if task is None and chosen == "multiclass" and _is_number(given.levels) and not _has_matrix(given):
        message = "The truth and the predictions are a few whole numbers, which were read as classes."
        findings.append(Finding("task", message, remedy="If they are amounts, set the task to regression."))
    return Predictions(classes, guesses, units), findings


def _inferred(given: Gathered) -> Task:
    levels, columns = given.levels, list(given.predictions.values())
    if not _is_number(levels):
        return "binary" if len(levels) <= 2 and not _has_matrix(given, 3) else "multiclass"
    if not _is_whole(levels):
        return "regression"
    if _has_matrix(given):
        return "binary" if len(levels) <= 2 and not _has_matrix(given, 3) else "multiclass"
    if len(levels) == 2:
        return "binary"
    if not all(map(is_numeric_dtype, columns)):
        return "regression"  # which names the column that is not numbers
    if len(levels) == 1:
        shares = all(column.between(0, 1).all() for column in columns)
        return "binary" if levels[0] in (0, 1) and shares else "regression"
    if 3 * len(levels) > 2 * len(given.truth) or not all(map(_is_whole, columns)):
        return "regression"
    if len(set(levels).union(*(column.unique() for column in columns))) <= _FEW_CLASSES:
        return "multiclass"
    if any(column.isin(levels).all() for column in columns):
        raise InputError(
            "The truth and the predictions are whole numbers, which could be amounts or classes. "
            "Say which with --task regression or --task multiclass (task= in Python)."
        )
    return "regression"


def _has_matrix(given: Gathered, columns: int = 2) -> bool:
    return any(column.ndim == 2 and column.shape[1] >= columns for column in given.predictions.values())


def _is_number(values: pd.Index) -> bool:
    return is_numeric_dtype(values) and not is_bool_dtype(values)


def _is_whole(values: pd.Series | pd.Index) -> bool:
    numbers = values.to_numpy(float)
    return bool((np.rint(numbers) == numbers).all())


def _numbers(column: Column, subject: str) -> Floats:
    if column.ndim == 2:
        raise InputError(
            f"{subject} has {column.shape[1]} columns, and regression takes one number for each row. "
            "Give several models as a dict or as a DataFrame."
        )
    numbers = column if is_numeric_dtype(column) else pd.to_numeric(column.astype(str), errors="coerce")
    values = numbers.to_numpy(float, na_value=np.nan)
    if (wrong := ~np.isfinite(values)).any():
        first = column[wrong].iloc[:1]
        raise InputError(
            f"{subject} is not a finite number on {named_rows(first.index)}: {str(first.iloc[0])!r}. "
            "Mend it, or name the columns that are predictions (--pred)."
        )
    return values
