"""Tables that spread one model over a column for each class: forest_cat, forest_dog, forest_fox."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from whichmodel.core.arrays import Bools, Floats
from whichmodel.core.errors import InputError
from whichmodel.tables.columns import find_column

MOST_CLASSES = 1000
_SEPARATORS = "_.:- "


def spelling(label: object) -> str:
    """What is left of a label without its type and case: 1, 1.0 and " 1" are one class."""
    return str(label).strip().casefold().removesuffix(".0")


def is_unlabelled(matrix: pd.Series | pd.DataFrame) -> bool:
    """Its columns are mere positions, which stand for the classes in sorted order."""
    return matrix.ndim == 2 and matrix.columns.equals(pd.RangeIndex(matrix.shape[1]))


def rows_sum_to_one(values: Floats) -> Bools:
    """To within what rounding each probability to two decimals can do."""
    tolerance = min(0.005 * values.shape[1], 0.05) + 1e-9
    return (np.abs(values.sum(axis=1) - 1) <= tolerance) & (values.min(axis=1) >= 0)


def sums_to_one(frame: pd.DataFrame) -> bool:
    if frame.shape[1] < 2 or not all(map(is_numeric_dtype, frame.dtypes)):
        return False
    return bool(rows_sum_to_one(frame.dropna().to_numpy(float)).all())


def named_columns(table: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """A name is a column, or else the start of a model's columns."""
    columns = []
    for name in names:
        try:
            columns.append(find_column(table, name))
        except InputError:
            starts = tuple(name + separator for separator in _SEPARATORS)
            if len(several := [column for column in table.columns if str(column).startswith(starts)]) < 2:
                raise
            columns += several
    return list(dict.fromkeys(columns))


def grouped_by_model(columns: dict[str, pd.Series], levels: pd.Index) -> dict[str, pd.Series | pd.DataFrame]:
    """Numeric columns that share a prefix and end in the names of all the classes become one model."""
    if len(levels) > min(len(columns), MOST_CLASSES):
        return columns
    numeric = {name: column for name, column in columns.items() if is_numeric_dtype(column)}
    classes = set(map(spelling, levels))
    prefixes = {
        name[: end + 1] for name in numeric for end, letter in enumerate(name) if letter in _SEPARATORS
    }
    models: dict[str, pd.Series | pd.DataFrame] = dict(columns)
    for prefix in [*sorted(prefixes, key=lambda prefix: (-len(prefix), prefix)), ""]:
        free = {name: numeric[name] for name in numeric if name.startswith(prefix) and name in models}
        if members := _members(free, prefix, classes, is_numeric_dtype(levels)):
            model = prefix.strip(_SEPARATORS) or "prediction"
            model += " (by class)" * (model in columns)
            frame = pd.DataFrame({name.removeprefix(prefix): columns[name] for name in members})
            kept = {name: values for name, values in models.items() if name not in members[1:]}
            models = dict((model, frame) if name == members[0] else (name, kept[name]) for name in kept)
    return models


def _members(free: dict[str, pd.Series], prefix: str, classes: set[str], numbered: bool) -> list[str]:
    endings = {name: spelling(name.removeprefix(prefix)) for name in free}
    if not classes <= set(endings.values()):
        return []
    own = [name for name in free if endings[name] in classes]
    for members in (own, list(free)):  # a model may know classes that these rows lack
        if sums_to_one(pd.DataFrame({name: free[name] for name in members})):
            return members
    # Columns model_0 and model_1 that are not probabilities of 0 and 1 are two models.
    return [] if numbered or len(own) < 2 else own
