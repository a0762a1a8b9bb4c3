"""What a multilevel fit says of its own hard cases, in place of a convergence warning."""

from collections.abc import Iterator

import numpy as np

from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.core.findings import Finding
from whichmodel.core.wording import counted, listed
from whichmodel.models.families.classes import ClassFamily
from whichmodel.models.maximum import PERFECT_FIT, STALLED
from whichmodel.models.multilevel.layout import Layout, Term
from whichmodel.models.multilevel.maximum import MarginalMaximum
from whichmodel.models.multilevel.regression import Multilevel
from whichmodel.models.observations import Observations

_FEW_GROUPS = 5
_NOTABLE = 0.1
_NEARLY_ALL_KNOTS = 0.9
_UNEVEN = 100  # The widest gap between knots, over the median one.
# An sd on the scale of a log or log odds that only a likelihood with no maximum runs to.
_RUNAWAY_SD = 40.0
_NOTABLE_ERROR = 1.0


def of_groups(layout: Layout, observations: Observations) -> Iterator[Finding]:
    for factor, codes in layout.factors.items():
        sizes = np.bincount(codes)
        if len(sizes) < _FEW_GROUPS:
            message = (
                f"{factor} has only {len(sizes)} groups, which say little about the variance between them. "
                "Its interval, and predictions for a new group, lean on the prior."
            )
            remedy = f"If these are all the groups that matter, make {factor} a fixed term."
            yield Finding("few_groups", message, numbers={"groups": len(sizes)}, remedy=remedy)
        if len(sizes) == len(codes):
            message = f"Each {factor} has one row, so its effect stands for spread beyond the family's own."
            yield Finding("effect_for_each_row", message)
            continue
        if lone := int((sizes == 1).sum()):
            message = (
                f"{lone:,} of the {len(sizes):,} groups of {factor} "
                f"{'has' if lone == 1 else 'have'} one row. "
                "With that row left out, such a group is predicted as a new one."
            )
            yield Finding("lone_groups", message, numbers={"share": lone / len(sizes)})
        if (pure := int((_is_pure(observations, codes) & (sizes > 1)).sum())) > _NOTABLE * len(sizes):
            what = (
                "only zeros"
                if observations.family.link.domain == "positive"
                else "the same outcome in every row"
            )
            message = (
                f"{pure:,} of the {len(sizes):,} groups of {factor} {'has' if pure == 1 else 'have'} {what}. "
                "They count in full, and their effects stay finite by being drawn towards the other groups'."
            )
            yield Finding("pure_groups", message)


def _is_pure(observations: Observations, codes: Ints) -> Bools:
    """Whether each group's own effect would be infinite."""
    if not observations.family.discrete:
        return np.zeros(codes.max() + 1, bool)
    if isinstance(family := observations.family, ClassFamily):
        ends = range(len(family.labels)) if family.locations > 1 else (0, len(family.labels) - 1)
        return np.array([np.bincount(codes, observations.modelled != end) == 0 for end in ends]).sum(0) > 0
    none = np.bincount(codes, observations.values) == 0
    if observations.family.link.domain != "probability":
        return none
    return none | (
        np.bincount(codes, (observations.trials[0] if observations.trials else 1) - observations.values) == 0
    )


def obstacle_before(model: Multilevel) -> Finding | None:
    """A reason for there being no maximum likelihood that needs no search."""
    family, observations = model.plain.training.family, model.rows.observations
    if (
        (family.discrete or observations.censoring)
        and (obstacle := model.plain.estimates.obstacle)
        and obstacle.code == "separation"
    ):
        return obstacle
    if family.link.domain == "probability":
        for factor, codes in model.layout.factors.items():
            if _is_pure(observations, codes).all():
                return _unbounded(f"Every {factor} has the same outcome in all its rows")
    return PERFECT_FIT if model.has_collapsed(model.posterior.mode.point) else None


def obstacle_after(model: Multilevel, found: MarginalMaximum) -> Finding | None:
    for term, root in zip(model.layout.terms, found.roots, strict=False):
        if model.plain.training.family.discrete and np.linalg.norm(root) > _RUNAWAY_SD:
            return _unbounded(f"The effects of {term.design.term.text} predict the outcome with certainty")
    if model.has_collapsed(found.point):
        return PERFECT_FIT
    return None if found.converged else STALLED


def _unbounded(cause: str) -> Finding:
    return Finding(
        "separation",
        f"{cause}, so the likelihood rises for ever with their variance, and there is no AIC or BIC. "
        "LOO stands, since the prior keeps it finite.",
    )


def of_maximum(model: Multilevel, found: MarginalMaximum) -> Iterator[Finding]:
    layout = model.layout
    for index in layout.written:
        yield from _on_boundary(layout.terms[index], found.roots[index])
    of_curves = zip(layout.curves, found.roots[len(layout.terms) :], strict=True)
    if straight := [curve.name for curve, root in of_curves if not root.any()]:
        verb = "is most likely a straight line" if len(straight) == 1 else "are most likely straight lines"
        yield Finding(
            "straight_smooth", f"{listed(straight)} {verb}: the likeliest variance of the bends is 0."
        )
    if (
        found.by_laplace
        and abs(error := found.propagated(model.rows.observations) - found.log_lik) > _NOTABLE_ERROR
    ):
        message = (
            "Its log-likelihood is by Laplace's method, as in lme4 and glmmTMB, and that is about "
            f"{abs(error):,.1f} too {'low' if error > 0 else 'high'} here. "
            f"A gap in AIC or BIC under {2 * abs(error):,.0f} means little."
        )
        yield Finding(
            "rough_likelihood", message, numbers={"error": -error}, remedy="Go by LOO or by the evidence."
        )


def _on_boundary(term: Term, root: Floats) -> Iterator[Finding]:
    if root.diagonal().all():
        return
    design, written = term.design, term.unscaling @ root
    sds, then = np.linalg.norm(written, axis=1), "LOO and the intervals allow for every plausible value."
    of = f" of {term.parameter.name}" if term.parameter else ""
    if none := [_in_words(effect) + of for effect, sd in zip(design.effects, sds, strict=True) if not sd]:
        message = (
            f"The likeliest variance of {listed(none)} between the groups of {term.factor} is 0 "
            f"(a singular fit): they differ no more than chance would make them. {then}"
        )
        whole = design.term.text + (f" in {term.parameter.name}" if term.parameter else "")
        remedy = f"The model without {whole if not sds.any() else 'it'} fits as well."
        yield Finding("zero_variance", message, remedy=remedy)
        return
    rank = int(np.count_nonzero(root.diagonal()))
    pair = listed(_in_words(effect) for effect in design.effects)
    what = (
        f"the likeliest correlation of {pair} is {'+' if written[0] @ written[1] > 0 else '−'}1"
        if len(sds) == 2
        else f"the likeliest covariance has only {counted(rank, 'direction')} for {len(sds)} effects"
    )
    message = (
        f"In {design.term.text}, {what} (a singular fit): "
        f"the groups do not show them varying separately. {then}"
    )
    simpler = f"({design.term.written}||{term.factor}) and (1|{term.factor})"
    yield Finding("full_correlation", message, remedy=f"Compare it with {simpler}.")


def _in_words(effect: str) -> str:
    return "the intercept" if effect == "1" else f"the slope of {effect}" if "[" not in effect else effect


def of_curves(model: Multilevel, degrees_of_freedom: Floats) -> Iterator[Finding]:
    for whole, of_copies in zip(model.layout.curves, degrees_of_freedom, strict=True):
        curve, used = whole.own, of_copies / whole.mixing.shape[1]
        knots, x = curve.bends.width + 2, whole.smoother.argument
        if curve.bends.unevenness > _UNEVEN:
            message = f"A few values of {x} lie far from the rest, so one smoothness may not suit them all."
            remedy = f"Compare it with s(log({x}))." if curve.x.min() > 0 else "Check those values."
            yield Finding("skewed_smooth", message, remedy=remedy)
        if used > max(_NEARLY_ALL_KNOTS * curve.bends.width, 1) and len(np.unique(curve.x)) > knots:
            message = f"{whole.name} bends about as much as its {knots} knots allow, so it may be too stiff."
            yield Finding("few_knots", message, remedy=f"Compare it with k={2 * knots} in s().")
