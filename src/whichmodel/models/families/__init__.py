"""Distributions of the response. A new one is a file here and a line in `FAMILIES`."""

import re

from whichmodel.core.errors import InputError
from whichmodel.core.wording import listed, suggestion
from whichmodel.models.families import (
    bernoulli,
    binomial,
    gamma,
    lognormal,
    negbinomial,
    normal,
    poisson,
    student,
)
from whichmodel.models.families.base import Family
from whichmodel.models.links import LINKS

AUTO = "auto"  # Every family that suits the response.
FAMILIES: dict[str, Family] = {
    "normal": normal.NormalFamily(),
    "student": student.StudentFamily(),
    "lognormal": lognormal.LogNormalFamily(),
    "gamma": gamma.GammaFamily(),
    "bernoulli": bernoulli.BernoulliFamily(),
    "binomial": binomial.BinomialFamily(),
    "poisson": poisson.PoissonFamily(),
    "negbinomial": negbinomial.NegativeBinomialFamily(),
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
    suitable = [each.name for each in LINKS.values() if each.domain == family.link.domain]
    if link is not None and link not in suitable:
        raise InputError(f"The {name} family has no link {link!r}. Choose {listed(suitable, last='or')}.")
    return family if link is None else type(family)(LINKS[link])
