"""Which dependence among the rows a model's errors must allow for, and which they are known to ignore."""

import numpy as np

from whichmodel.core.arrays import Ints
from whichmodel.core.facets import Fit
from whichmodel.engine.binding import Bound
from whichmodel.engine.case import Case
from whichmodel.engine.group_terms import has_effects_for
from whichmodel.models.estimates.solution import Clusters
from whichmodel.models.estimates.table import multilevel_of
from whichmodel.models.fit import RegressionFit

ROW_ORDER = "neighbouring rows resemble each other"


def clusters_for(bound: Bound, fit: Fit, order: Ints | slice) -> Clusters | None:
    """The groups or the times that the user named, in the fit's order, unless its own terms cover them."""
    holdout, units = bound.problem.holdout, bound.folds.units
    if units is None or (holdout.group is None and holdout.time is None):
        return None
    if holdout.group is not None and has_effects_for(fit, units, order) and _has_intercepts(fit, units):
        return None
    codes = np.empty_like(units)
    codes[order] = units
    return Clusters(np.unique(codes, return_inverse=True)[1], in_time=holdout.group is None)


def _has_intercepts(fit: Fit, units: Ints) -> bool:
    """Slopes alone, or effects on the spread, leave a group's rows as alike as they were."""
    if not (isinstance(fit, RegressionFit) and (state := multilevel_of(fit))):
        return True
    designs = (term.design for term in state.layout.terms if not term.parameter)
    return any(own.count == units.max() + 1 and "1" in own.effects for own in designs)


def named_units(bound: Bound) -> str:
    holdout = bound.problem.holdout
    guide = holdout.time if holdout.group is None else holdout.group
    return str(guide.name) if guide is not None else ""


def ignored(bound: Bound, case: Case, name: str) -> str:
    """A clause on dependence that was found, and that neither the model nor its errors allow for."""
    if named_units(bound):
        return ""
    fit, order = bound.fits[name], bound.order(name)
    for column, units in _groups_found(bound, case):
        if not (has_effects_for(fit, units, order) or _spans(fit, units, order)):
            return f"rows of the same {column} resemble each other"
    for found in () if fit.models_dependence else case.dependences:
        if found.kind == "copies":
            return "some rows are copies of others"
        if found.kind == "time":
            return f"rows close in {found.column} resemble each other"
        if found.kind == "order":
            return ROW_ORDER
    return ""


def _groups_found(bound: Bound, case: Case) -> list[tuple[str, Ints]]:
    """By the residuals, or by the recommended model's having a term for them."""
    found = [(str(each.column), each.units) for each in case.dependences if each.kind == "group"]
    if (chosen := case.decision.recommended) and (groups := bound.fits[chosen].groups):
        found += [(factor, codes[bound.order(chosen)]) for factor, codes in groups.factors.items()]
    return found


def _spans(fit: Fit, groups: Ints, order: Ints | slice) -> bool:
    """Whether its columns give each group a level of its own."""
    if not (isinstance(fit, RegressionFit) and len(fit.training.estimable[0]) > groups.max()):
        return False
    levels = np.random.default_rng(0).standard_normal(groups.max() + 1)[groups]
    return bool(
        np.isclose(np.linalg.norm(levels @ fit.training.orthonormal()[order]), np.linalg.norm(levels))
    )
