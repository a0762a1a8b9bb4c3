"""A search's own figures. They need only its tables, so that a saved search has them too."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from whichmodel.present.figures import search

MOST_TERMS = 25


class PathPlots:
    """`chosen` are the winner's terms as `importance` names them, and `basis` is the title of the score."""

    def __init__(self, path: pd.DataFrame, importance: pd.Series, chosen: Sequence[str], basis: str) -> None:
        self._path, self._importance, self._chosen, self._basis = path, importance, chosen, basis

    def path(self, *, ax: Axes | None = None) -> Figure:
        """The best score at each number of free terms."""
        return search.path(self._path["elpd_diff"], self._basis, ax)

    def importance(self, *, ax: Axes | None = None) -> Figure:
        """The summed weight of the models that have each term, for the leading 25."""
        shown = self._importance.head(MOST_TERMS)
        return search.importance(shown, shown.index.isin(self._chosen), ax)
