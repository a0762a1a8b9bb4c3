"""Evidence has no folds, so groups count only if the models themselves have them."""

import numpy as np
import pandas as pd

from whichmodel.adapters.fit import PosteriorFit
from whichmodel.core.arrays import Ints
from whichmodel.core.errors import InputError
from whichmodel.core.facets import Fit
from whichmodel.core.wording import listed
from whichmodel.engine.binding import Bound
from whichmodel.formulas.syntax import column_node
from whichmodel.models.fit import RegressionFit


def require_group_terms(bound: Bound, group: pd.Series, column: str) -> None:
    if blind := [name for name, fit in bound.fits.items() if not _has_effects(fit, group, bound.order(name))]:
        raise InputError(
            f"A Bayes factor would ignore the groups, since {listed(blind, 3)} "
            f"{'has' if len(blind) == 1 else 'have'} no effect for each. Give every candidate the term "
            f"(1|{column_node(column).text}), or use the goal predict."
        )


def has_effects_for(fit: Fit, groups: Ints, order: Ints | slice) -> bool:
    """Whether a group term has just these groups, which are numbered from 0."""
    for own in (codes[order] for codes in (fit.groups.factors.values() if fit.groups else ())):
        if own.max() == groups.max() and len(np.unique(own * len(own) + groups)) == own.max() + 1:
            return True
    return False


def _has_effects(fit: Fit, group: pd.Series, order: Ints | slice) -> bool:
    count = group.nunique()
    if has_effects_for(fit, pd.factorize(group)[0], order):
        return True
    if isinstance(fit, RegressionFit):
        column = column_node(str(group.name))
        terms = str(column), f"C({column})", f"factor({column})"
        return any(len(fit.training.design.columns_of(term)) >= count - 1 for term in terms)
    if isinstance(fit, PosteriorFit) and "posterior" in fit.stored.groups:
        sizes = fit.stored.groups["posterior"].sizes
        return any(size == count for dimension, size in sizes.items() if dimension not in ("chain", "draw"))
    return False
