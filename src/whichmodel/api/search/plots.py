"""The figures of a search."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from whichmodel.api.compare.analysis import Analysis
from whichmodel.api.compare.plots import ComparisonPlots
from whichmodel.present.figures import search
from whichmodel.present.report import Panel
from whichmodel.present.verdict.search import SearchCase

_MOST_TERMS = 25


class SearchPlots(ComparisonPlots):
    def __init__(self, analysis: Analysis, case: SearchCase, path: pd.DataFrame) -> None:
        super().__init__(analysis)
        self._case, self._path = case, path

    def path(self, *, ax: Axes | None = None) -> Figure:
        """The best score at each number of free terms."""
        return search.path(self._path["elpd_diff"], self._case.outcome.basis.title, ax)

    def importance(self, *, ax: Axes | None = None) -> Figure:
        """The summed weight of the models that have each term, for the leading 25."""
        shown = self._case.importance.head(_MOST_TERMS)
        return search.importance(shown, shown.index.isin(self._case.chosen), ax)


def search_panels(plot: SearchPlots, case: SearchCase, of_comparison: Iterable[Panel]) -> Iterator[Panel]:
    """The path takes the place of the comparison's gaps."""
    yield Panel("The best score by size", _PATH, plot.path)
    some = f", the leading {_MOST_TERMS} of {len(case.importance):,}" * (len(case.importance) > _MOST_TERMS)
    if len(case.importance):
        yield Panel(f"Importance of each term{some}", _IMPORTANCE, plot.importance)
    for panel in (each for each in of_comparison if not each.title.startswith("Gap to")):
        held_out = "held-out" in panel.title.lower()
        yield replace(panel, how_to_read=panel.how_to_read + _FLATTERED * held_out)


_PATH = "Each point is the best that was scored. A flat top leaves the number of terms unsettled."
_FLATTERED = " These rows helped to choose the terms, which flatters the models."
_IMPORTANCE = (
    "The share of all the models' weight that has the term. It says how sure its place is, not how large "
    "its effect. Terms that can stand in for each other split their share."
)
