"""Candidates that give each group a fixed effect, beside others that draw those effects from a population."""

from whichmodel.core.errors import InputError
from whichmodel.core.quantities import Quantity
from whichmodel.engine.binding import Bound
from whichmodel.models.fit import RegressionFit


def with_fixed_groups(bound: Bound) -> dict[str, str]:
    """The factor of each. Its AIC is for known groups, and that of a group term is for new ones."""
    factors = {
        factor: codes.max() + 1
        for fit in bound.fits.values()
        if fit.groups
        for factor, codes in fit.groups.factors.items()
    }
    return {
        name: factor
        for name, fit in bound.fits.items()
        for factor, count in factors.items()
        if isinstance(fit, RegressionFit)
        and factor in fit.formula.predictors(fit.table)
        and factor not in fit.formula.grouping_columns(fit.table)
        and fit.maximum_likelihood.n_params >= count
    }


def require_one_question(bound: Bound, basis: Quantity) -> None:
    for name, factor in with_fixed_groups(bound).items():
        raise InputError(
            f"{basis.ranks.title} scores {name} for a known {factor}, and a group term for a new {factor}, "
            f'so it cannot rank them. Use basis loo, or pass group="{factor}".'
        )
