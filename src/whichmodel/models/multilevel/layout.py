"""A formula's group terms and smooths on all the rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import FitError, InputError
from whichmodel.core.wording import listed
from whichmodel.formulas.design import Design
from whichmodel.formulas.groups import GroupDesign
from whichmodel.formulas.limits import MAX_CELLS, MAX_COLUMNS
from whichmodel.formulas.smooths import SmoothCurve, Smoother
from whichmodel.models.distributions import LKJ, Distribution, OfLog, Student
from whichmodel.models.families.base import Parameter
from whichmodel.models.multilevel.covariance import CovarianceWithPrior, one_sd
from whichmodel.models.multilevel.layers import Layers
from whichmodel.models.stated import Stated
from whichmodel.models.training import Training
from whichmodel.numerics.least_squares import invert_triangle, triangle
from whichmodel.numerics.mixed.structure import Grouped, Structure, elimination_order

# Of the default half-t priors. A wiggly curve's sd is far beyond the response's, so it needs a heavier tail.
_GROUP_DF, _SMOOTH_DF = 3, 1


@dataclass(frozen=True, eq=False)
class Term:
    """The `design`'s matrix is its loadings times `scaling`. The loadings ignore the predictors' units.

    Correlated ones are orthonormal, so that they ignore the predictors' origins too. A term of the mean has
    no `parameter`. `mixing` says which of the `layers` it enters.
    """

    design: GroupDesign
    scaling: Floats
    parameter: Parameter | None
    layers: Layers
    mixing: Floats

    @classmethod
    def of(cls, design: GroupDesign, parameter: Parameter | None, layers: Layers, mixing: Floats) -> "Term":
        matrix = design.matrix / np.sqrt(len(design.matrix))
        sizes = np.linalg.norm(matrix, axis=0)
        scaling = triangle(matrix) if design.term.correlated else np.diag(sizes)
        if len(scaling) < len(sizes) or not (own := scaling.diagonal() > 1e-11 * sizes).all():
            idle = design.effects[-1 if len(scaling) < len(sizes) else int(own.argmin())]
            raise FitError(f"in {design.term.text}, {idle} adds nothing to the effects before it. Drop it.")
        return cls(design, scaling, parameter, layers, mixing)

    @cached_property
    def unscaling(self) -> Floats:
        """It turns effects on the loadings into those that the formula names."""
        return invert_triangle(self.scaling)

    @cached_property
    def grouped(self) -> Grouped:
        """On the rows, whatever their layers."""
        return Grouped(self.design.codes, self.design.count, self.design.matrix @ self.unscaling)

    def of_rows(self, matrix: Floats, codes: Ints) -> Grouped:
        """On the layers of any rows."""
        loadings = self.layers.columns(matrix @ self.unscaling, self.mixing)
        return Grouped(codes.repeat(self.layers.count), self.design.count, loadings)

    @property
    def factor(self) -> str:
        return self.design.term.factor

    @property
    def effects(self) -> list[str]:
        return [_of(self.parameter, effect) for effect in self.design.effects]

    @property
    def sd_names(self) -> list[str]:
        return [f"sd({effect}|{self.factor})" for effect in self.effects]


class Curve(NamedTuple):
    """One curve of a smooth in a `design`, which is that of a `parameter` or else of the mean."""

    smoother: Smoother
    own: SmoothCurve
    design: Design
    parameter: Parameter | None
    mixing: Floats

    @property
    def name(self) -> str:
        return _of(self.parameter, self.own.name)

    @property
    def term(self) -> str:
        return _of(self.parameter, self.smoother.name)


def _of(parameter: Parameter | None, name: str) -> str:
    return f"{parameter.name}: {name}" if parameter else name


class Layout:
    """`groups` are by parameter, with the mean's under "". Those that the family lacks are ignored.

    `terms` are in the structure's order, and `written` numbers them in the formula's.
    """

    def __init__(self, training: Training, groups: Mapping[str, Sequence[GroupDesign]]) -> None:
        family, designs = training.family, {"": training.design, **training.all_rows.extras}
        sides: dict[int, Parameter | None] = {0: None}
        for place, extra in enumerate(family.extras, family.locations):
            if groups.get(extra.name) or (extra.name in designs and designs[extra.name].smoothers):
                sides[place] = extra
        latent = (*range(family.locations), *list(sides)[1:])
        self.layers = layers = Layers(latent, family.locations, training.centre_and_unit[1])
        self.groups, self.design, self._rows = groups, training.design, training.count
        terms, self.designs, self.curves = list[Term](), list[Design](), list[Curve]()
        for place, parameter in sides.items():
            name, mixing = parameter.name if parameter else "", layers.mixing(place)
            terms += [Term.of(each, parameter, layers, mixing) for each in groups[name]]
            for design in [designs[name]] if name in designs else ():
                self.designs.append(design)
                self.curves += [
                    Curve(s, c, design, parameter, mixing) for s in design.smoothers for c in s.curves
                ]
        # One order for every spelling of a model, so that all get the very same numbers.
        ordered = sorted(terms, key=lambda t: (sorted(t.design.term.columns), t.effects))
        order, nested = elimination_order([term.grouped for term in ordered])
        self.terms = [ordered[index] for index in order]
        self.written = [self.terms.index(term) for term in terms]
        self._check_size(nested)
        self.structure = Structure([t.of_rows(t.design.matrix, t.design.codes) for t in self.terms], nested)

    @cached_property
    def bends(self) -> Floats:
        by_design = (
            [each for s in design.smoothers for each in s.bends(s.x, s.levels)] for design in self.designs
        )
        return self.bends_of(by_design, self._rows)

    def bends_of(self, by_design: Iterable[Sequence[Floats]], rows: int) -> Floats:
        """The columns of some rows' layers, from each curve's own on those rows."""
        matrices = (matrix for own in by_design for matrix in own)
        columns = (
            self.layers.columns(m, curve.mixing) for m, curve in zip(matrices, self.curves, strict=True)
        )
        return np.hstack([np.empty((rows * self.layers.count, 0)), *columns])

    @cached_property
    def curve_of(self) -> Ints:
        """For each column of the bends. A curve has a copy of its own for each location."""
        widths = [curve.own.bends.width * curve.mixing.shape[1] for curve in self.curves]
        return np.repeat(np.arange(len(self.curves)), widths)

    @cached_property
    def factors(self) -> dict[str, Ints]:
        """Each row's group, by each grouping factor in the formula's order."""
        return {self.terms[index].factor: self.terms[index].design.codes for index in self.written}

    def covariances(self, unit: float, stated: Stated) -> list[CovarianceWithPrior]:
        """Of the terms, and then of the curves. `unit` is the size of a large effect on the mean."""
        of_curves = (
            _first(stated, _curve_names(curve)) or Student(_SMOOTH_DF, 0, _large(curve.parameter, unit))
            for curve in self.curves
        )
        return [
            *(_covariance(term, _large(term.parameter, unit), stated) for term in self.terms),
            *(one_sd(OfLog(p)) for p in of_curves),
        ]

    @property
    def prior_names(self) -> list[str]:
        """All that a prior could be stated for."""
        of_terms = (name for term in self.terms for names in _term_names(term) for name in names)
        return list(
            dict.fromkeys([*of_terms, *(name for curve in self.curves for name in _curve_names(curve))])
        )

    def _check_size(self, nested: int) -> None:
        dense = len(self.design.names) * self.layers.locations + len(self.curve_of)
        widths = [len(term.scaling) * term.mixing.shape[1] for term in self.terms]
        crossed = listed(term.design.term.text for term in self.terms[nested:])
        crossed_width = sum(
            w * term.design.count for w, term in list(zip(widths, self.terms, strict=True))[nested:]
        )
        if crossed_width + dense > MAX_COLUMNS:
            subject = (
                f"The crossed terms {crossed} and the fixed ones have" if crossed else "The smooths have"
            )
            raise InputError(
                f"{subject} {crossed_width + dense:,} coefficients, past the limit of "
                f"{MAX_COLUMNS:,}. Only one factor, and those that it is nested in, can have more. Use fewer."
            )
        effects, rows = sum(widths), self._rows
        if rows * self.layers.count * (effects + 1) * (effects + dense) > MAX_CELLS:
            raise InputError(
                f"{rows:,} rows with {effects} group effects and {dense:,} other columns each pass the limit "
                f"of {MAX_CELLS:,} cells. Use fewer rows or classes, or smaller terms."
            )


def _large(parameter: Parameter | None, unit: float) -> float:
    return 3 * parameter.effect if parameter else unit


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
    wider = [] if term.parameter else [f"sd({term.factor})", "sd"]  # An extra's are in other units.
    of_sds = [[name, *wider] for name in term.sd_names]
    return [*of_sds, [f"cor({term.factor})", "cor"] if has_correlations else []]


def _curve_names(curve: Curve) -> list[str]:
    return [f"sd({curve.name})", f"sd({curve.term})"]
