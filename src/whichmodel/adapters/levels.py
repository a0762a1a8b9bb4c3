"""A response of levels from another library, as our own models and estimators would read it."""

import numpy as np
import pandas as pd

from whichmodel.core.target import Classes, Target
from whichmodel.tables.labels import plain_event


def classes_of(levels: pd.Index) -> Classes:
    """Of two levels, the event has the value 1 and the other 0."""
    if len(levels) != 2:
        return Classes.of(levels)
    event = levels[1] if (plain := plain_event(levels.tolist())) is None else plain
    return Classes(tuple(levels), np.asarray(levels == event, np.float64))


def target_of_levels(rows: pd.Index, name: str, response: pd.Categorical) -> Target:
    classes = classes_of(response.categories)
    values = classes.values[response.codes]
    if len(classes.labels) == 2:
        return Target(rows, name, values, True, event=str(classes.labels[classes.values.argmax()]))
    return Target(rows, name, values, True, classes=classes)
