"""Whether the columns that a reader can see point to one model."""

from collections.abc import Collection, Iterator

import numpy as np

from whichmodel.core.wording import listed
from whichmodel.decide.decision import Standing
from whichmodel.present.verdict.case import Case
from whichmodel.present.verdict.phrases import capital

# Lower is better in each.
_ROUTES = {"cv_mse": "CV MSE", "aic": "AIC", "bic": "BIC"}
_RANKED = {"loo": "LOO", "cv": "the log score", "cv_mse": "squared error"}


def routes(case: Case, shown: Collection[str]) -> Iterator[str]:
    """A route takes part if its column is `shown`, scores every model, and has one favourite."""
    decision = case.decision
    distinct = [name for name in decision.behind if name not in decision.twins]
    if len(distinct) < 2 or decision.named(Standing.UNRELIABLE):
        return
    favourites = {}
    for key in (key for key in _ROUTES if key in shown and key != case.basis):
        values = case.table[key][distinct].to_numpy()
        lowest, next_lowest = np.sort(values)[:2]
        if not np.isnan(values).any() and next_lowest - lowest > 1e-9 * abs(lowest):
            favourites[_ROUTES[key]] = distinct[int(values.argmin())]
    if not favourites:
        return
    favourites[_RANKED[case.basis]] = decision.best
    supporters: dict[str, list[str]] = {}
    for route, name in favourites.items():
        supporters.setdefault(name, []).append(route)
    if len(supporters) == 1:
        on = "the choice" if decision.best == decision.recommended else "the top scorer"
        yield f"{capital(listed(favourites))} agree on {on}."
        return
    views = [f"{listed(who)} prefer{'s' * (len(who) == 1)} {name}" for name, who in supporters.items()]
    yield f"The routes differ: {'; '.join(views)}."
    blind = [route for route in ("AIC", "BIC") if favourites.get(route, decision.best) != decision.best]
    if blind and case.folds.predicts in ("group", "future"):
        yield f"But {listed(blind)} take{'s' * (len(blind) == 1)} the rows to be independent."
