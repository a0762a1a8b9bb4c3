"""Distributions of the response. A new one is a file here and a line in `FAMILIES`."""

import re

from whichmodel.core.errors import InputError
from whichmodel.core.wording import listed, suggestion
from whichmodel.models.families import (
    bernoulli,
    beta,
    betabinomial,
    binomial,
    categorical,
    gamma,
    hurdle,
    loglogistic,
    lognormal,
    negbinomial,
    negbinomial1,
    normal,
    ordinal,
    poisson,
    student,
    weibull,
    zero_inflated,
)
from whichmodel.models.families.base import Family
from whichmodel.models.links import LINKS

AUTO = "auto"  # Every family that suits the response.
FAMILIES: dict[str, Family] = {
    "normal": normal.NormalFamily(),
    "student": student.StudentFamily(),
    "lognormal": lognormal.LogNormalFamily(),
    "gamma": gamma.GammaFamily(),
    "weibull": weibull.WeibullFamily(),
    "loglogistic": loglogistic.LogLogisticFamily(),
    "beta": beta.BetaFamily(),
    "bernoulli": bernoulli.BernoulliFamily(),
    "binomial": binomial.BinomialFamily(),
    "betabinomial": betabinomial.BetaBinomialFamily(),
    "poisson": poisson.PoissonFamily(),
    "negbinomial": negbinomial.NegativeBinomialFamily(),
    "negbinomial1": negbinomial1.LinearNegativeBinomialFamily(),
    "zi_poisson": zero_inflated.ZeroInflatedPoisson(),
    "zi_negbinomial": zero_inflated.ZeroInflatedNegativeBinomial(),
    "hurdle_poisson": hurdle.HurdlePoisson(),
    "hurdle_negbinomial": hurdle.HurdleNegativeBinomial(),
    "hurdle_gamma": hurdle.HurdleGamma(),
    "hurdle_lognormal": hurdle.HurdleLogNormal(),
    "ordinal": ordinal.OrdinalFamily(),
    "categorical": categorical.CategoricalFamily(),
}


def family_named(text: str) -> Family:
    """A family, with any link in brackets.

    >>> family_named("poisson(log)").name
    'poisson'
    """
    with_link = re.fullmatch(r"(\w+)\((\w+)\)", text.replace(" ", ""))
    name, link = with_link.groups() if with_link else (text, None)
    if name not in FAMILIES:
        raise InputError(f"There is no family {name!r}. {suggestion(name, (*FAMILIES, AUTO))}")
    family = FAMILIES[name]
    suitable = [each.name for each in LINKS.values() if family.takes(each)]
    if link is not None and link not in suitable:
        raise InputError(f"The {name} family has no link {link!r}. Choose {listed(suitable, last='or')}.")
    return family if link is None else type(family)(LINKS[link])
