"""How a built-in model's estimates and errors were found, in a few sentences."""

from collections.abc import Iterator

import numpy as np

from whichmodel.core.arrays import Bools
from whichmodel.core.wording import counted, listed
from whichmodel.models.estimates.solution import Clusters
from whichmodel.models.estimates.table import Estimated, multilevel_of
from whichmodel.models.families.classes import ClassFamily
from whichmodel.models.families.ordinal import OrdinalFamily
from whichmodel.models.families.zeros import ZI

POSTERIOR = "Posterior means, sds and central 95% intervals"
_ROWS_EACH = 8  # For each parameter.
_FEW_DF = 3  # Under this, even corrected intervals are rough.


def caption(found: Estimated, clusters: Clusters | None, units: str) -> str:
    sentences = [_method(found)]
    if clusters and found.sandwich:
        sentences += [_allowance(found, clusters, units), *_limits(found, clusters)]
    elif clusters and not found.is_exact:
        sentences.append(f"Errors that allow for {units} could not be found, so these may be too small.")
    return " ".join([*sentences, *_signs(found), *_of_other_rows(found), *_overdispersion(found)])


def _method(found: Estimated) -> str:
    solution, fit = found.solution, found.fit
    if solution.method == "posterior":
        why = "under the stated priors" if fit.state.stated else "since no maximum likelihood was found"
        return f"{POSTERIOR}, {why}."
    if found.is_exact:
        return "Least squares. The fit is exact, so there are no errors."
    if multilevel_of(fit):
        return "Maximum likelihood, with 95% intervals from REML errors and Satterthwaite's df."
    df = solution.errors.joint_df(solution.basis[:0])
    kind = (
        "intervals" if found.sandwich else "Wald intervals" if np.isinf(df) else f"intervals on {df:,.0f} df"
    )
    is_small = kind == "Wald intervals" and fit.training.count < _ROWS_EACH * fit.training.parameter_count
    return f"{solution.method.capitalize()}, with 95% {kind}{', which are rough on so few rows' * is_small}."


def _allowance(found: Estimated, clusters: Clusters, units: str) -> str:
    count = counted(int(clusters.codes.max()) + 1, clusters.noun)
    if clusters.in_time:
        start = "They are widened where needed to" if found.widened else "Errors"
        return f"{start} allow for autocorrelation along {units} ({count})."
    how = f"clustered by {units} (CR2, {count})"
    return f"They are widened where errors {how} are larger." if found.widened else f"Errors are {how}."


def _limits(found: Estimated, clusters: Clusters) -> Iterator[str]:
    def named(which: Bools) -> str:
        return listed(np.array(found.coefficients.names, object)[which], 2)

    assert found.sandwich is not None
    if (alone := found.sandwich.rest_on_one(found.coefficients.contrasts)).any():
        outcome = "only the model's error" if found.widened else "no error"
        yield f"What a single {clusters.noun} determines has {outcome}: {named(alone)}."
    if not found.widened and (few := found.of_coefficients["df"] < _FEW_DF).any():
        yield f"An interval on under {_FEW_DF} df is rough: {named(few)}."


def _signs(found: Estimated) -> Iterator[str]:
    """Where libraries differ."""
    family = found.fit.family
    if isinstance(family, ClassFamily):
        is_ordered = isinstance(family, OrdinalFamily)
        yield (
            "A positive slope favours higher classes."
            if is_ordered
            else f"Each class is against {family.labels[0]}."
        )
    if any(name.startswith(f"{ZI.name}: ") for name in found.coefficients.names):
        yield f"A positive slope in {ZI.name} means more zeros."


def _of_other_rows(found: Estimated) -> Iterator[str]:
    fit = found.fit
    if fit.has_smooths:
        yield "A smooth is centred, and has only its effective df."
    others = [
        *["each sd"] * bool(fit.groups),
        *(e.name for e in found.constants if e.name not in found.on_edge),
    ]
    if others and multilevel_of(fit) and found.solution.draws is None:
        stretched = found.table[["low", "high"]].eq(found.table["estimate"], axis=0).any(axis=None)
        ending = ", stretched to hold the estimate" if stretched else ""
        yield f"The se and interval of {listed(others)} are the posterior's{ending}."
    if found.on_edge:
        yield f"{listed(found.on_edge)} ran to the edge of what is possible: a simpler family fits as well."


def _overdispersion(found: Estimated) -> Iterator[str]:
    dispersion, family = found.solution.dispersion, found.fit.family
    if dispersion and found.is_overdispersed:
        times = np.sqrt(dispersion.ratio)
        # A group term absorbs it in the errors of whatever is the same throughout a group.
        outcome = (
            "some errors are too small"
            if found.fit.groups
            else f"the errors should be {times:,.1f} times as large"
        )
        excess = f"{dispersion.ratio:,.1f} times what the {family.distribution} family allows"
        yield f"The variance is {excess}, so {outcome}."
