"""A formula, a family and priors: a candidate that we fit ourselves."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any, Literal

import pandas as pd

from whichmodel.core.errors import InputError
from whichmodel.core.fits import Needs
from whichmodel.core.wording import suggestion
from whichmodel.formulas.formula import parse
from whichmodel.regression.distributions import Distribution, parse_distribution
from whichmodel.regression.families import FAMILIES
from whichmodel.regression.fit import RegressionFit
from whichmodel.regression.prior import EXTRAS, assign, check_all_used
from whichmodel.regression.reading import read_outcome
from whichmodel.regression.training import Training
from whichmodel.tables.columns import select
from whichmodel.tables.read import as_table

AUTO = "auto"  # Every family that suits the response.
DRAWS_RANGE = (100, 100_000)


@dataclass(frozen=True)
class Model:
    """A regression to fit and compare.

    With no `family`, a response with two values is bernoulli and any other is normal. `priors` maps
    `intercept`, `coef` (all slopes), a term, `sigma`, `nu`, `shape` or `phi` to a distribution; the rest keep
    weak defaults that ignore units. `sampler="nuts"` overrides the choice of the fastest valid sampler.

    >>> import whichmodel as wm
    >>> coin = wm.Model("heads ~ 1", priors={"intercept": "beta(30, 30)"})
    >>> fit = coin.fit({"heads": [1, 0] * 50})
    >>> fit.summary().loc["probability", ["mean", "sd"]].round(2).tolist()
    [0.5, 0.04]
    """

    formula: str
    family: str | None = None
    priors: Mapping[str, str] = field(default_factory=dict)
    _: KW_ONLY
    sampler: Literal["auto", "nuts"] = "auto"
    draws: int = 4000

    def __post_init__(self) -> None:
        if not isinstance(self.formula, str):
            raise InputError(f'A formula is text, such as "y ~ x", not {self.formula!r}.')
        if self.family is not None and str(self.family) not in (*FAMILIES, AUTO):
            hint = suggestion(str(self.family), (*FAMILIES, AUTO))
            raise InputError(f"There is no family {self.family!r}. {hint}")
        if self.sampler not in ("auto", "nuts"):
            raise InputError(f"There is no sampler {self.sampler!r}. Choose 'auto' or 'nuts'.")
        if not (isinstance(self.draws, Integral) and DRAWS_RANGE[0] <= self.draws <= DRAWS_RANGE[1]):
            raise InputError("draws must be a whole number from {:,} to {:,}.".format(*DRAWS_RANGE))
        if not isinstance(self.priors, Mapping):
            raise InputError('Give priors by name, such as {"coef": "normal(0, 1)"}.')
        _ = self.distributions  # A mistyped prior is refused here, not after other models have been fitted.

    @cached_property
    def distributions(self) -> dict[str, Distribution]:
        reserved = {"intercept", "coef", *EXTRAS}
        names = [str(name).strip() for name in self.priors]
        names = [name.lower() if name.lower() in reserved else name for name in names]
        return dict(zip(names, map(parse_distribution, self.priors.values()), strict=True))

    def fit(self, data: Any, seed: int = 0) -> RegressionFit:
        """Fit this model alone, on the complete rows of a table."""
        table = as_table(data)
        needs = self.needs(table)
        table, findings = select(table, needs.columns, needs.labels)
        fit = self.bind(table, seed)
        check_all_used([(self.distributions, fit.stated, fit.training.design)])
        fit.findings[:0] = findings
        return fit

    def needs(self, table: pd.DataFrame | None) -> Needs:
        if table is None:
            raise InputError(f"The formula {self.formula} needs a table. Pass it after the models, as data.")
        return parse(self.formula).needs(table)

    def bind(self, table: pd.DataFrame | None, seed: int) -> RegressionFit:
        assert table is not None
        if self.family == AUTO:
            raise InputError(
                'The family "auto" stands for several models. Name one, or pass it to wm.compare.'
            )
        formula = parse(self.formula)
        outcome, target, findings = read_outcome(formula.response(table), self.family, table.index)
        design = formula.design(table)
        return RegressionFit(
            formula,
            Training.on_all_rows(design, outcome),
            assign(self.distributions, design, outcome.family),
            target,
            [*findings, *design.findings],
            table=table,
            nuts=self.sampler == "nuts",
            draws=int(self.draws),
            seed=seed,
        )

    def describe(self) -> str:
        priors = ", ".join(f"{name} = {text}" for name, text in self.priors.items()) or "default"
        sampler = "NUTS, " if self.sampler == "nuts" else ""
        return (
            f"{self.formula}; family: {self.family or 'default'}; priors: {priors}; "
            f"{sampler}{self.draws:,} draws"
        )
