"""Refuse a group term whose variances the rows cannot tell from those of the rest of the model.

Each variance parameter adds a pattern to the covariance of the rows. It is identified if that pattern, once
the fixed terms are projected out, is no combination of the others. Random vectors show that in linear time.
"""

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import FitError
from whichmodel.models.multilevel.layout import Layout, Term
from whichmodel.models.regression import Regression
from whichmodel.numerics.least_squares import independent, triangle
from whichmodel.numerics.mixed.pattern import summed

_ROUNDING = 1e-9


def require_identified(layout: Layout, plain: Regression) -> None:
    terms, training = [layout.terms[index] for index in layout.written], plain.training
    for term in terms:
        if term.design.count == 1:
            raise FitError(
                f"{term.factor} has one value, so {term.design.term.text} has no groups. Drop the term."
            )
    if not (terms := [term for term in terms if not term.parameter]):
        return
    # A stated prior may leave a fixed term too little room to take a variance's place.
    fixed = np.empty((training.count, 0)) if plain.stated.coefficients else training.orthonormal()
    trials = training.data.observations.trials
    family, spreads = training.family, training.all_rows.extras.values()
    single = family.discrete and family.link.domain == "probability" and not (trials and trials[0].max() > 1)
    # Known precisions, as in a meta-analysis, tell the error from an effect for each row.
    has_noise = single or not (family.discrete or any(design.offset is not None for design in spreads))
    owners = [None, *((term, pair) for term in terms for pair in _pairs(term))]
    roots, lengths, rng = list[Floats](), np.zeros(len(owners)), np.random.default_rng(0)
    for _ in range(1 + max(term.grouped.width for term in terms)):
        probe = rng.standard_normal(training.count)
        lengths += np.sqrt(training.count)
        probe -= fixed @ (probe @ fixed)
        patterns = np.array([probe if owner is None else _applied(*owner, probe) for owner in owners])
        lengths += np.linalg.norm(patterns, axis=1)
        roots.append(triangle((patterns - patterns @ fixed @ fixed.T).T))
    root, wanted = np.vstack(roots), np.arange(int(not has_noise), len(owners))
    lost = np.setdiff1d(wanted, [0, *independent(root, wanted, _ROUNDING * lengths)[0]])
    if len(lost) and (owner := owners[lost[0]]):
        absorbed = bool(np.linalg.norm(root[:, lost[0]]) < _ROUNDING * lengths[lost[0]])
        term = owner[0]
        reason = _reason(term, terms[: terms.index(term)], absorbed, training.family.name, single)
        raise FitError(f"{term.design.term.text} cannot be identified, since {reason}")


def _pairs(term: Term) -> list[tuple[int, int]]:
    effects = range(term.grouped.width)
    return [(a, b) for a in effects for b in effects if a == b or (b < a and term.design.term.correlated)]


def _applied(term: Term, pair: tuple[int, int], probe: Floats) -> Floats:
    grouped = term.grouped
    loadings = grouped.loadings.T[list(pair)]
    return (summed(loadings * probe, grouped.codes, grouped.count)[::-1, grouped.codes] * loadings).sum(0)


def _reason(term: Term, earlier: list[Term], absorbed: bool, family: str, single: bool) -> str:
    design, factor, grouped = term.design, term.factor, term.grouped
    if design.count == len(design.codes):
        outcome = "class" if family.startswith(("ordinal", "categorical")) else "yes or no"
        noise = (
            f"leaves no trace in a single {outcome}" if single else f"is just the {family} family's own error"
        )
        return f"each {factor} has one row, and an effect for each row {noise}. Drop the term."
    if absorbed:
        return f"the fixed terms already give each {factor} its own effect. Keep one or the other."
    for other in earlier:
        same = other.design.count == design.count and grouped.parents_in(other.grouped) is not None
        if same and set(design.effects) & set(other.design.effects):
            slope = " A slope alone is written (0 + x|g)." * (other.factor == factor and grouped.width > 1)
            return f"{other.design.term.text} has the same groups and the same effect. Drop one.{slope}"
    by_group = np.zeros((design.count, grouped.width))
    by_group[design.codes] = design.matrix
    for effect, level in zip(design.effects, (by_group[design.codes] == design.matrix).all(0), strict=True):
        if level and effect != "1":
            return f"{effect} never varies within a {factor}, so it has no slope there. Write (1|{factor})."
    return (
        f"each {factor} has too few rows to tell its effects from the error. Use fewer, as in (1|{factor})."
    )
