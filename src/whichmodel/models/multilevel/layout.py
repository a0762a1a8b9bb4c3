"""A formula's group terms and smooths on all the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import FitError, InputError
from whichmodel.core.wording import listed
from whichmodel.formulas.design import Design
from whichmodel.formulas.groups import GroupDesign
from whichmodel.formulas.limits import MAX_CELLS, MAX_COLUMNS
from whichmodel.formulas.smooths import SmoothCurve, Smoother
from whichmodel.models.distributions import LKJ, Distribution, OfLog, Student
from whichmodel.models.multilevel.covariance import CovarianceWithPrior, one_sd
from whichmodel.models.stated import Stated
from whichmodel.numerics.least_squares import invert_triangle, triangle
from whichmodel.numerics.mixed.structure import Grouped, Structure, elimination_order

# Of the default half-t priors. A wiggly curve's sd is far beyond the response's, so it needs a heavier tail.
_GROUP_DF, _SMOOTH_DF = 3, 1


@dataclass(frozen=True, eq=False)
class Term:
    """The `design`'s matrix is its loadings times `scaling`. The loadings ignore the predictors' units.

    Correlated ones are orthonormal, so that they ignore the predictors' origins too.
    """

    design: GroupDesign
    scaling: Floats

    @classmethod
    def of(cls, design: GroupDesign) -> "Term":
        matrix = design.matrix / np.sqrt(len(design.matrix))
        sizes = np.linalg.norm(matrix, axis=0)
        scaling = triangle(matrix) if design.term.correlated else np.diag(sizes)
        if len(scaling) < len(sizes) or not (own := scaling.diagonal() > 1e-11 * sizes).all():
            idle = design.effects[-1 if len(scaling) < len(sizes) else int(own.argmin())]
            raise FitError(f"in {design.term.text}, {idle} adds nothing to the effects before it. Drop it.")
        return cls(design, scaling)

    @cached_property
    def unscaling(self) -> Floats:
        """It turns effects on the loadings into those that the formula names."""
        return invert_triangle(self.scaling)

    @cached_property
    def grouped(self) -> Grouped:
        return Grouped(self.design.codes, self.design.count, self.design.matrix @ self.unscaling)

    @property
    def factor(self) -> str:
        return self.design.term.factor

    @property
    def sd_names(self) -> list[str]:
        return [f"sd({effect}|{self.factor})" for effect in self.design.effects]


class Layout:
    """`terms` are in the structure's order, and `written` numbers them in the formula's."""

    def __init__(self, design: Design, groups: Sequence[GroupDesign]) -> None:
        # One order for every spelling of a model, so that all get the very same numbers.
        terms = sorted(map(Term.of, groups), key=lambda t: (sorted(t.design.term.columns), t.design.effects))
        order, nested = elimination_order([term.grouped for term in terms])
        self.terms = [terms[index] for index in order]
        self.written = [[term.design for term in self.terms].index(group) for group in groups]
        self.structure = Structure([term.grouped for term in self.terms], nested)
        self.design = design
        self.curves: list[tuple[Smoother, SmoothCurve]] = [(s, c) for s in design.smoothers for c in s.curves]
        self._check_size()

    @cached_property
    def bends(self) -> Floats:
        matrices = [
            each for smoother in self.design.smoothers for each in smoother.bends(smoother.x, smoother.levels)
        ]
        return np.hstack([np.empty((len(self.design.matrix), 0)), *matrices])

    @cached_property
    def curve_of(self) -> Ints:
        """For each column of the bends."""
        return np.repeat(np.arange(len(self.curves)), [curve.bends.width for _, curve in self.curves])

    @cached_property
    def factors(self) -> dict[str, Ints]:
        """Each row's group, by each grouping factor in the formula's order."""
        return {self.terms[index].factor: self.terms[index].design.codes for index in self.written}

    def covariances(self, unit: float, stated: Stated) -> list[CovarianceWithPrior]:
        """Of the terms, and then of the curves. `unit` is the size of a large effect."""
        of_curves = (
            _first(stated, _curve_names(*pair)) or Student(_SMOOTH_DF, 0, unit) for pair in self.curves
        )
        return [
            *(_covariance(term, unit, stated) for term in self.terms),
            *(one_sd(OfLog(p)) for p in of_curves),
        ]

    @property
    def prior_names(self) -> list[str]:
        """All that a prior could be stated for."""
        of_terms = (name for term in self.terms for names in _term_names(term) for name in names)
        return list(
            dict.fromkeys([*of_terms, *(name for pair in self.curves for name in _curve_names(*pair))])
        )

    def _check_size(self) -> None:
        structure, dense = self.structure, len(self.design.names) + len(self.curve_of)
        crossed = listed(term.design.term.text for term in self.terms[structure.nested :])
        if structure.crossed_width + dense > MAX_COLUMNS:
            subject = (
                f"The crossed terms {crossed} and the fixed ones have" if crossed else "The smooths have"
            )
            raise InputError(
                f"{subject} {structure.crossed_width + dense:,} coefficients, past the limit of "
                f"{MAX_COLUMNS:,}. Only one factor, and those that it is nested in, can have more. Use fewer."
            )
        effects, rows = sum(term.width for term in structure.terms), len(self.design.matrix)
        if rows * (effects + 1) * (effects + dense) > MAX_CELLS:
            raise InputError(
                f"{rows:,} rows with {effects} group effects and {dense:,} other columns each pass the limit "
                f"of {MAX_CELLS:,} cells. Use fewer rows or smaller terms."
            )


def _covariance(term: Term, unit: float, stated: Stated) -> CovarianceWithPrior:
    """A stated prior is for the effects as written. The default is for those on the loadings."""
    *sds, correlation = given = [_first(stated, names) for names in _term_names(term)]
    basis = term.scaling if any(given) else np.eye(len(sds))
    scales = unit * np.linalg.norm(invert_triangle(basis), axis=1)
    priors = (OfLog(sd or Student(_GROUP_DF, 0, scale)) for sd, scale in zip(sds, scales, strict=True))
    shape = correlation.shape if isinstance(correlation, LKJ) else 1.0
    return CovarianceWithPrior(len(sds), term.design.term.correlated, tuple(priors), basis, shape)


def _first(stated: Stated, names: Sequence[str]) -> Distribution | None:
    return next(filter(None, map(stated.variances.get, names)), None)


def _term_names(term: Term) -> list[list[str]]:
    """For each sd and then for the correlations: the names that its prior may have, the narrowest first."""
    has_correlations = term.design.term.correlated and len(term.design.effects) > 1
    of_sds = [[name, f"sd({term.factor})", "sd"] for name in term.sd_names]
    return [*of_sds, [f"cor({term.factor})", "cor"] if has_correlations else []]


def _curve_names(smoother: Smoother, curve: SmoothCurve) -> list[str]:
    return [f"sd({curve.name})", f"sd({smoother.name})"]
