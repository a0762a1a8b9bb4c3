"""The figures of a stability report."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.target import Target
from whichmodel.present.report import Panel
from whichmodel.present.stability import StabilityTables
from whichmodel.present.study import wins

_MOST_MODELS, _MOST_CURVES, _MOST_TERMS, _MOST_CLASSES = 12, 4, 20, 6


@dataclass(frozen=True, eq=False)
class Curves:
    """Each model's `fitted` values, repeats × `rows`. `x` is the only predictor, where there is one.

    For classes they are probabilities, with a last axis of the classes by ascending value.
    """

    fitted: Mapping[str, Floats]
    rows: Ints
    x: pd.Series | None


def panels(shown: StabilityTables, curves: Curves) -> Iterator[Panel]:
    from whichmodel.present.figures import choices, repeats

    names, measure = _leading(shown, _MOST_MODELS), shown.measure_title
    errors = shown.errors[shown.errors["model"].isin(names)].dropna()
    which = f" These are the best {len(names)} models." * (len(names) < len(shown.table))
    yield Panel(
        "How often each model wins",
        f"The share of {shown.subsamples}. The green bar is the winner on all rows.",
        partial(choices.win_rates, wins(shown.rates), shown.winner),
    )
    yield from _curves(shown, curves, names)
    if len(errors):
        yield Panel(
            "Errors in each repeat",
            f"A test error that jumps about marks a model that depends on which rows it saw.{which}",
            partial(repeats.errors_by_repeat, errors, measure),
        )
        yield Panel(
            "Training and test errors",
            f"Boxes hold the middle half of the repeats. A wide gap between the two is overfitting. "
            f"Errors over 30 times the median fall off the axis.{which}",
            partial(repeats.error_boxes, errors, measure),
        )
        yield Panel(
            "Error by complexity",
            "The mean over repeats, with bars of one standard deviation. Models run from the fewest "
            f"parameters, k, to the most.{which}",
            partial(repeats.errors_by_size, shown.table.loc[names], measure),
        )
    yield Panel(
        "Would more data change the choice?",
        "Solid lines are test errors and dotted ones training errors. With more rows the two meet, "
        "so a model whose lines are still far apart has more to gain.",
        partial(repeats.learning_curves, shown.learning, _leading(shown, _MOST_CURVES), measure),
    )
    yield from _coefficients(shown)


def _leading(shown: StabilityTables, count: int) -> list[str]:
    """The winner, the model that may overtake it and the best of the rest, in the order given."""
    by_error = shown.table["test_median"].sort_values().index
    first = [name for name in dict.fromkeys([shown.winner, shown.more_data.rival, *by_error]) if name]
    return [name for name in shown.table.index if name in first[:count]]


def _curves(shown: StabilityTables, curves: Curves, names: list[str]) -> Iterator[Panel]:
    from whichmodel.present.figures import repeats

    fitted = {name: curves.fitted[name] for name in names if name in curves.fitted}
    target, rows = shown.target, curves.rows
    y, response = target.values, target.response or "response"
    if not fitted or y is None:
        return
    if target.classes:
        yield _chances(target, fitted, curves)
        return
    sides = np.zeros(len(y)) if target.censoring is None else target.censoring
    censored = " Triangles are censored, and point to where the true value lies." * bool(sides.any())
    censored += " The lines are mean times to the event." * target.survival
    if curves.x is not None:
        yield Panel(
            "The fitted curves",
            "Each thin line is one repeat, and the thick line is their mean. Where they fan out, "
            f"the data say little.{censored}",
            partial(repeats.fitted_curves, fitted, rows, curves.x, y, response, sides),
        )
    else:
        yield Panel(
            "The fitted values",
            "Each thin line is one repeat's predictions, for rows in the order of their mean prediction, "
            f"which is the thick line. Dots are what was observed.{censored}",
            partial(repeats.fitted_values, fitted, y[rows], response, sides[rows]),
        )


def _chances(target: Target, fitted: Mapping[str, Floats], curves: Curves) -> Panel:
    from whichmodel.present.figures import repeats

    assert target.classes is not None and target.values is not None
    classes, rows = target.classes, curves.rows
    in_order = {name: own[..., classes.values.argsort().argsort()] for name, own in fitted.items()}
    observed = classes.positions(target.values)
    if curves.x is None:
        own = {name: each[:, np.arange(len(rows)), observed[rows]] for name, each in in_order.items()}
        return Panel(
            "The fitted probabilities",
            "The probability of each row's own class: higher is better. Each thin line is one repeat, "
            "for rows in the order of their mean, which is the thick line.",
            partial(repeats.own_chances, own),
        )
    kept = np.sort(np.argsort(-np.bincount(observed), kind="stable")[:_MOST_CLASSES])
    which = f" These are the {len(kept)} commonest classes." * (len(kept) < len(classes.labels))
    return Panel(
        "The fitted curves",
        "The probability of each class. Each thin line is one repeat, and the thick line is their mean. "
        f"Where they fan out, the data say little.{which}",
        partial(
            repeats.class_curves,
            {name: each[..., kept] for name, each in in_order.items()},
            curves.x.iloc[rows],
            [classes.labels[k] for k in kept],
        ),
    )


def _coefficients(shown: StabilityTables) -> Iterator[Panel]:
    from whichmodel.present.figures import repeats

    usable = {name: values.dropna() for name, values in shown.coefficients.items()}
    usable = {name: values for name, values in usable.items() if min(values.shape) > 1}
    for name in [shown.winner] if shown.winner in usable else list(usable)[:1]:
        values = usable[name].iloc[:, :_MOST_TERMS]
        yield Panel(
            f"Covariance of the coefficients of {name}",
            "Over the repeats, in the formula's units. The diagonal holds the variances.",
            partial(repeats.heat_map, values.cov(), "Covariance"),
        )
        yield Panel(
            f"Correlation of the coefficients of {name}",
            "Near 1 or −1, two terms trade off, and the data cannot tell their effects apart.",
            partial(repeats.heat_map, values.corr(), "Correlation"),
        )
