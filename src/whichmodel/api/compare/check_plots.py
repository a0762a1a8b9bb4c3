"""The figures of one model's predictive check."""

from collections.abc import Iterator
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from whichmodel.checks import shapes
from whichmodel.checks.predictive import Check
from whichmodel.core.errors import InputError
from whichmodel.present.figures import checks as figures
from whichmodel.present.figures import survival
from whichmodel.present.report import Panel


def predictive(check: Check, response: str | None, ax: Axes | None = None) -> Figure:
    response = response or "Response"
    if check.classes:
        return figures.class_shares(shapes.class_shares(check.classes), check.classes.sorted_by, response, ax)
    if check.survival:
        return survival.simulated(*shapes.survival_curves(check.survival), response, ax)
    if check.discrete:
        return figures.rootogram(shapes.frequencies(check), len(check.observed), response, ax)
    return figures.overlay(*shapes.overlay(check), shapes.piles(check), response, ax)


def statistics(check: Check) -> Figure:
    if not check.every_statistic:
        raise InputError("No built-in statistic suits this censoring. Give your own, or use pit_ecdf().")
    return figures.statistics(
        {n: (s.observed, s.replicated, s.p_value) for n, s in check.every_statistic.items()}
    )


def pit(check: Check, ax: Axes | None = None) -> Figure:
    return figures.pit_density(*shapes.pit_density(check.pit), ax)


def pit_ecdf(check: Check, ax: Axes | None = None) -> Figure:
    return figures.pit_ecdf(shapes.ecdf_difference(check.pit), ax)


def check_panels(check: Check, model: str, response: str | None, brief: bool = False) -> Iterator[Panel]:
    """A `brief` set is enough to see how a model fails."""
    of = f" Model: {model}."
    if not check.binary:
        title, how = _kind_of_figure(check)
        yield Panel(f"{title} beside simulated data", how + of, partial(predictive, check, response))
    if not brief and check.every_statistic:
        yield Panel("Test statistics", _STATISTICS + of, partial(statistics, check))
    if not brief:
        yield Panel("LOO-PIT density", _DENSITY + of, partial(pit, check))
    yield Panel("LOO-PIT against its band", _ECDF + of, partial(pit_ecdf, check))


def _kind_of_figure(check: Check) -> tuple[str, str]:
    if check.classes:
        return "Shares by class", _CLASSES
    if check.survival:
        return "Survival", _OVERLAY
    return ("Counts", _ROOTOGRAM) if check.discrete else ("The data", _OVERLAY)


_CLASSES = (
    "The tops of the bars should lie within the model's 95% intervals. Nearly any model matches all the rows "
    "together, so look at the thirds."
)
_OVERLAY = "The thick line is the data. It should pass for one of the thin lines, which the model simulated."
_ROOTOGRAM = "Bars count the rows with each value. Their tops should lie within the model's 95% intervals."
_STATISTICS = "The line is the data's value. It should fall among those of the simulated data sets."
_DENSITY = (
    "Where each row falls in its held-out prediction. Flat is right. A hump means that predictions are "
    "too wide, a U too narrow, and a slope that they are biased."
)
_ECDF = "A right model's line stays inside the band from end to end, at least 99 times in 100."
