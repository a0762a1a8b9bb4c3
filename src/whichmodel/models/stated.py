"""The priors that the user stated, matched to a model's parameters."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from whichmodel.core.errors import InputError
from whichmodel.core.wording import suggestion
from whichmodel.formulas.design import Design
from whichmodel.models.distributions import Beta, Distribution, LocationScale
from whichmodel.models.families import FAMILIES
from whichmodel.models.families.base import Family
from whichmodel.models.links.base import LOGIT

EXTRAS = {extra.name for family in FAMILIES.values() for extra in family.extras}


@dataclass(frozen=True)
class Stated:
    """The user's priors by coefficient number and by extra, and the names that this model had a use for."""

    coefficients: Mapping[int, Distribution]
    extras: Mapping[str, Distribution]
    used: frozenset[str]

    def __bool__(self) -> bool:
        return bool(self.used)


NOTHING_STATED = Stated({}, {}, frozenset())


def assign(priors: Mapping[str, Distribution], design: Design, family: Family) -> Stated:
    """Match names to parameters. A narrower name wins: a column over its term, and a term over `coef`."""
    extras = {name: priors[name] for name in (extra.name for extra in family.extras) if name in priors}
    for name, prior in extras.items():
        if isinstance(prior, Beta):
            raise InputError(f"A beta prior is for a probability. For {name}, try gamma(shape, rate).")
    columns = {name: _columns(name, design) for name in priors if name not in EXTRAS}
    coefficients = {}
    for name in sorted(columns, key=lambda name: (name != "coef", -len(columns[name]))):
        if columns[name]:
            _check_coefficient_prior(name, priors[name], design, family)
        coefficients.update(dict.fromkeys(columns[name], priors[name]))
    return Stated(coefficients, extras, frozenset([*extras, *(name for name in columns if columns[name])]))


def check_all_used(models: Sequence[tuple[Collection[str], Stated, Design]]) -> None:
    """A prior may miss some of the models that it was given to. One that misses all of them is a mistake."""
    used = {name for _, stated, _ in models for name in stated.used}
    for names, _, design in models:
        for name in names:
            if name not in used:
                known = ["intercept", "coef", *design.terms, *sorted(EXTRAS)]
                hint = "Remove it." if name in known else suggestion(name, known)
                raise InputError(f"There is a prior for {name!r}, but no model has that parameter. {hint}")


def _columns(name: str, design: Design) -> list[int]:
    if name == "intercept":
        return [0] if design.intercept else []
    return [
        column + 1 for column in (range(len(design.names)) if name == "coef" else design.columns_of(name))
    ]


def _check_coefficient_prior(name: str, prior: Distribution, design: Design, family: Family) -> None:
    if isinstance(prior, Beta):
        if design.names or design.offset is not None or family.link.name != LOGIT.name:
            raise InputError(
                "A beta prior is for the probability in an intercept-only bernoulli or binomial model "
                f"with the logit link, such as y ~ 1. For {name} here, try normal(mean, sd)."
            )
    elif not isinstance(prior, LocationScale):
        raise InputError(f"{name} may be negative, so its prior must be normal, student or laplace.")
