"""The figures of a study."""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from whichmodel.api.plots import Plots
from whichmodel.core.errors import InputError
from whichmodel.core.wording import listed
from whichmodel.present.figures import choices
from whichmodel.present.report import Panel
from whichmodel.present.study import UNITS, StudyTables, titled, wins


class StudyPlots(Plots):
    """Scoring on fresh rows is slow, so the `target` and the other `tables` are asked for only if needed."""

    def __init__(
        self, rates: pd.DataFrame, target: Callable[[int], str | None], tables: Callable[[], StudyTables]
    ) -> None:
        self._rates, self._target, self._tables = rates.dropna(subset="rate"), target, tables

    def wins(self, n: int | None = None) -> Figure:
        """How often each criterion chose each model, in samples of `n` rows: by default the largest."""
        sizes = self._rates["n"].unique().tolist()
        if not sizes:
            raise InputError("No criterion chose a model in any sample. See the findings.")
        n = sizes[-1] if n is None else n
        if n not in sizes:
            raise InputError(f"There are no choices at n = {n!r}. Choose from {listed(sizes, 20, 'or')}.")
        target = self._target(n)
        note = f"In samples of {n:,} rows." + " Green is the right choice." * (target is not None)
        return choices.win_rates(wins(self._rates[self._rates["n"] == n]), target, note)

    def outcomes(self) -> Figure:
        """How often each criterion's choice was right, too simple and too complex, by sample size."""
        outcomes = self._tables().outcomes
        if not _has_outcomes(outcomes):
            raise InputError("This figure needs two or more sizes, and a true or best model. Use wins().")
        return choices.outcomes_by_size(_with_titles(outcomes))

    def regret(self, *, ax: Axes | None = None) -> Figure:
        """What each criterion's choice loses on fresh rows."""
        shown = self._tables()
        if shown.regret["regret"].isna().all():
            raise InputError(
                "No model could be scored on fresh rows, so there is no regret. See the findings."
            )
        return choices.regret(_with_titles(shown.regret), UNITS[shown.unit], ax)


def panels(plot: StudyPlots, shown: StudyTables) -> Iterator[Panel]:
    for n in shown.rates.dropna(subset="rate")["n"].unique():
        yield Panel(
            f"What each criterion chose with {n:,} rows",
            f"The share of {shown.replicates:,} samples. The green bar is {shown.target}.",
            partial(plot.wins, n),
        )
    if _has_outcomes(shown.outcomes):
        yield Panel(
            "Right, too simple and too complex, by sample size",
            f"Right means {shown.target}. A consistent criterion climbs to 100%. "
            "Bars are two Monte Carlo errors.",
            plot.outcomes,
        )
    if shown.regret["regret"].notna().any():
        yield Panel(
            "What the choices cost",
            f"The loss on fresh rows against {shown.yardstick}: lower is better. "
            "Bars are two Monte Carlo errors.",
            plot.regret,
        )


def _has_outcomes(outcomes: pd.DataFrame) -> bool:
    return bool(outcomes["n"].nunique() > 1 and outcomes["target"].notna().any())


def _with_titles(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(criterion=table["criterion"].map(titled))
