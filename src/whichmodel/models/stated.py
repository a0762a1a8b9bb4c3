"""The priors that the user stated, matched to a model's parameters."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from whichmodel.core.errors import InputError
from whichmodel.core.wording import suggestion
from whichmodel.formulas.design import Design
from whichmodel.models.distributions import LKJ, Beta, Distribution, LocationScale, OfLog
from whichmodel.models.families import FAMILIES
from whichmodel.models.families.base import Family, Parameter

EXTRAS = {extra.name for family in FAMILIES.values() for extra in family.extras if extra.effect}


@dataclass(frozen=True)
class Stated:
    """The user's priors by coefficient number and by extra, and the names that this model had a use for.

    Those of the extras are on their links' scales. A coefficient's holds for each location.
    `variances` has every name that an sd or a correlation goes by, with None where it has no stated prior.
    """

    coefficients: Mapping[int, Distribution]
    extras: Mapping[str, Distribution]
    used: frozenset[str]
    variances: Mapping[str, Distribution | None] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.used)


NOTHING_STATED = Stated({}, {}, frozenset())


def assign(
    priors: Mapping[str, Distribution], design: Design, family: Family, variances: Collection[str] = ()
) -> Stated:
    """Match names to parameters. A narrower name wins: a column over its term, and a term over `coef`."""
    extras = {e.name: _on_link_scale(e, priors[e.name]) for e in family.extras if e.name in priors}
    columns = {name: _columns(name, design) for name in priors if name not in EXTRAS}
    if family.distribution == "ordinal":  # Its cuts take the intercept's place.
        columns.pop("intercept", None)
    coefficients = {}
    for name in sorted(columns, key=lambda name: (name != "coef", -len(columns[name]))):
        if columns[name]:
            _check_coefficient_prior(name, priors[name], design, family, bool(variances))
        coefficients.update(dict.fromkeys(columns[name], priors[name]))
    spellings = {_unspaced(name): name for name in columns if not columns[name]}
    given = {name: spellings[_unspaced(name)] for name in variances if _unspaced(name) in spellings}
    for name in given.values():
        _check_scale_prior(name, priors[name])
    used = frozenset([*extras, *given.values(), *(name for name in columns if columns[name])])
    return Stated(coefficients, extras, used, {name: priors.get(given.get(name, "")) for name in variances})


def check_all_used(models: Sequence[tuple[Collection[str], Stated, Design]]) -> None:
    """A prior may miss some of the models that it was given to. One that misses all of them is a mistake."""
    used = {name for _, stated, _ in models for name in stated.used}
    for names, stated, design in models:
        for name in names:
            if name not in used:
                known = ["intercept", "coef", *design.terms, *sorted(EXTRAS), *stated.variances]
                if name.startswith(("cut[", *(f"{extra}: " for extra in EXTRAS))):
                    raise InputError(
                        f"{name!r} keeps its default prior, and cannot be given another. Remove it."
                    )
                hint = "Remove it." if name in known else suggestion(name, known)
                raise InputError(f"There is a prior for {name!r}, but no model has that parameter. {hint}")


def _columns(name: str, design: Design) -> list[int]:
    if name == "intercept":
        return [0] if design.intercept else []
    return [
        column + 1 for column in (range(len(design.names)) if name == "coef" else design.columns_of(name))
    ]


def _unspaced(name: str) -> str:
    return "".join(name.split()).replace("`", "")


def _on_link_scale(extra: Parameter, prior: Distribution) -> Distribution:
    if extra.link.domain != "probability":
        _check_scale_prior(extra.name, prior)
        return OfLog(prior)
    if not isinstance(prior, Beta):
        raise InputError(f"{extra.name} is a probability, so its prior must be beta(a, b).")
    return prior


def _check_scale_prior(name: str, prior: Distribution) -> None:
    if name.startswith("cor"):
        if not isinstance(prior, LKJ):
            raise InputError(
                f"The prior of {name} must be lkj(shape): 1 is flat, and more draws it towards 0."
            )
    elif isinstance(prior, Beta | LKJ):
        kind = "A beta prior is for a probability" if isinstance(prior, Beta) else "An lkj prior is for cor"
        raise InputError(f"{kind}. For {name}, try gamma(shape, rate).")


def _check_coefficient_prior(
    name: str, prior: Distribution, design: Design, family: Family, grouped: bool
) -> None:
    if isinstance(prior, Beta):
        if (
            grouped
            or design.names
            or design.offset is not None
            or family.name not in ("bernoulli", "binomial")
        ):
            raise InputError(
                "A beta prior is for the probability in an intercept-only bernoulli or binomial model "
                f"with the logit link, such as y ~ 1. For {name} here, try normal(mean, sd)."
            )
    elif not isinstance(prior, LocationScale):
        raise InputError(f"{name} may be negative, so its prior must be normal, student or laplace.")
