"""What the scored subsets say together: each term's importance, the path, and averaged coefficients."""

from contextlib import suppress

import numpy as np
import pandas as pd

from whichmodel.core.errors import FitError
from whichmodel.core.progress import track
from whichmodel.engine.search.found import Found
from whichmodel.engine.search.outcome import Outcome
from whichmodel.models.estimates import estimates_with_errors
from whichmodel.models.fit import RegressionFit

_MOST_AVERAGED, _ENOUGH_WEIGHT = 256, 0.999
_MOST_CELLS = 3e7  # Rows × columns × models to refit.


def tried(found: Found) -> int:
    return found.space.count() if found.explored.exact else len(found.explored.scores)


def importance(found: Found) -> pd.Series:
    """A kept term has 1."""
    space = found.space
    free = dict(zip(space.free, found.explored.importance().tolist(), strict=True))
    terms = zip(space.names(found.explored.best), space.outline.terms, strict=True)
    shares = {name: free.get(term, 1.0) for name, term in terms} | dict(found.importance)
    series = pd.Series(shares, name="importance", dtype=float).rename_axis("term")
    return series.sort_values(ascending=False, kind="stable", key=lambda own: own.round(3))


def path(found: Found) -> pd.DataFrame:
    explored = found.explored
    places = explored.best_by_size()
    columns = {
        "elpd_diff": found.design_effect * (explored.scores[places] - explored.scores.max()),
        "formula": [found.leader(subset).model.formula for subset in explored.subsets[places]],
    }
    return pd.DataFrame(columns, pd.Index(explored.sizes[places], name="terms"))


def coefficients(outcome: Outcome) -> tuple[pd.DataFrame, int]:
    """With how many models went into them. A model that lacks a term counts it as 0.

    The error includes how far the models disagree (Burnham and Anderson 2004, equation 4).
    """
    fits, weights = zip(*_to_average(outcome), strict=True)
    found, shares = [estimates_with_errors(fit) for fit in fits], np.array(weights)
    names = list(dict.fromkeys(name for own in found for name in own))
    estimates, errors = np.array([[own.get(name, (0, 0)) for name in names] for own in found]).transpose(
        2, 0, 1
    )
    mean = np.average(estimates, 0, shares)
    columns = {
        "estimate": mean,
        "se": np.sqrt(np.average(errors**2 + (estimates - mean) ** 2, 0, shares)),
        "weight": np.average([[name in own for name in names] for own in found], 0, shares),
    }
    return pd.DataFrame(columns, pd.Index(names, name="coefficient")), len(fits)


def _to_average(outcome: Outcome) -> list[tuple[RegressionFit, float]]:
    """The leaders in the winner's family, and where fits are quick, the next best too."""
    found, bound = outcome.found, outcome.checker.bound
    fitted = {
        leader.model.formula: (fit, float(np.exp(leader.gap)))
        for name, leader in outcome.leaders.items()
        if isinstance(fit := bound.fits.get(name), RegressionFit) and fit.kind == outcome.winner.model.family
    }
    table, first = bound.problem.table, next(iter(fitted.values()))[0]
    if found.average or not found.space.is_plain:
        return list(fitted.values())
    most = min(_MOST_AVERAGED, int(_MOST_CELLS / first.training.count / first.training.parameter_count))
    weights = found.explored.weights[found.explored.leading(max(most, 1))]
    for leader in track(
        found.leading(int((weights.cumsum() - weights < _ENOUGH_WEIGHT).sum())), "Averaging model"
    ):
        with suppress(FitError):
            if leader.model.formula not in fitted:
                fitted[leader.model.formula] = (
                    leader.model.bind(table, bound.problem.seed),
                    float(np.exp(leader.gap)),
                )
    return list(fitted.values())
