"""What a multilevel fit reports: variances, their shares, each group's effects, and smooth curves."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.special import ndtri

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError, Undefined
from whichmodel.core.intervals import tails
from whichmodel.models.multilevel.parameters import of_variances
from whichmodel.models.multilevel.state import MultilevelState

_POINTS = 100


def variances(state: MultilevelState, level: float) -> pd.DataFrame:
    draws, extras = state.draws, state.plain.training.family.extras
    of_extras = {extra.name: extra.link.inverse(at) for extra, at in zip(extras, draws.extras.T, strict=True)}
    table = _summarised(of_variances(state.layout, draws.roots) | of_extras, level, "parameter")
    table["maximum_likelihood"] = np.nan
    with suppress(Undefined):
        found = state.maximum
        likeliest = of_variances(state.layout, [root[None] for root in found.roots])
        own = [extra.link.inverse(at) for extra, at in zip(extras, found.extras, strict=True)]
        table["maximum_likelihood"] = np.hstack([*likeliest.values(), *own])
    return table


def icc(state: MultilevelState, level: float) -> pd.DataFrame:
    by_factor, noise = _variances_of_rows(_with_groups(state))
    total = sum(by_factor.values()) + noise
    shares = {factor: own / total for factor, own in by_factor.items()}
    together = {"all": np.sum(list(shares.values()), axis=0)} if len(shares) > 1 else {}
    return _summarised(shares | together, level, "factor")


def r2(state: MultilevelState, level: float) -> pd.DataFrame:
    """Nakagawa, Johnson and Schielzeth (2017). Smooths count as fixed terms, and an offset does not count."""
    training, draws = state.plain.training, state.draws
    columns = np.hstack([training.data.location.matrix, state.layout.bends])
    coefficients = np.hstack([draws.fixed, draws.dense[:, len(state.model.coefficients.sd_of) :]])
    fixed = ((coefficients @ np.atleast_2d(np.cov(columns.T))) * coefficients).sum(1)
    by_factor, noise = _variances_of_rows(state)
    explained = fixed + sum(by_factor.values())
    total = explained + noise
    return _summarised({"marginal": fixed / total, "conditional": explained / total}, level, "r2")


def _variances_of_rows(state: MultilevelState) -> tuple[dict[str, Floats], Floats]:
    """On average, from each factor's effects, and from noise. An effect for each row is noise."""
    found = {factor: np.zeros(len(state.draws.points)) for factor in state.layout.factors}
    for term, root in zip(state.layout.terms, state.draws.roots, strict=False):
        loadings = term.grouped.loadings
        found[term.factor] += ((loadings.T @ loadings / len(loadings) @ root) * root).sum((1, 2))
    noise = state.plain.training.data.observations.noise_variance(
        state.plain.training.centre_and_unit[0], *state.draws.extras.T
    )
    for factor, codes in state.layout.factors.items():
        if codes.max() + 1 == len(codes):
            noise = noise + found.pop(factor)
    return found, noise


def group_effects(state: MultilevelState, level: float) -> pd.DataFrame:
    """From the nodes' moments, so that the cost does not grow with the draws."""
    nodes, layout, parts = _with_groups(state).draws.nodes, state.layout, []
    fit, weights, z = nodes.at.fit, np.exp(nodes.log_weights), ndtri(tails(level)[1])
    for index in layout.written:
        term, design = layout.terms[index], layout.terms[index].design
        root = term.unscaling @ fit.given.roots.terms[index]
        means = root @ fit.effects[:, layout.structure.spans[index]].reshape(len(root), -1, design.count)
        mean = np.tensordot(weights, means, 1)
        within = np.einsum("fab,fbcg,fac->fag", root, fit.factorisation.term_covariance(index), root)
        sd = np.sqrt(np.tensordot(weights, within + (means - mean) ** 2, 1)).ravel()
        labels = [[term.factor], design.effects, design.levels]
        columns = {
            "estimate": mean.ravel(),
            "sd": sd,
            "low": mean.ravel() - z * sd,
            "high": mean.ravel() + z * sd,
        }
        parts.append(
            pd.DataFrame(columns, pd.MultiIndex.from_product(labels, names=["factor", "effect", "group"]))
        )
    return pd.concat(parts).reset_index()


def smooths(state: MultilevelState, level: float) -> pd.DataFrame:
    layout, draws, parts = state.layout, state.draws, []
    if not layout.curves:
        raise InputError("This model has no smooth. Add one, as in y ~ s(x).")
    bends = draws.dense[:, len(state.model.coefficients.sd_of) :]
    for index, (smoother, curve) in enumerate(layout.curves):
        x = np.linspace(curve.x.min(), curve.x.max(), _POINTS)
        slopes = draws.fixed[:, 1 + layout.design.slope_of(smoother, curve.level)]
        heights = np.outer(slopes, x - curve.x.mean()) + bends[:, layout.curve_of == index] @ curve.bends(x).T
        low, high = np.quantile(heights, tails(level), axis=0)
        own = {"term": smoother.name, "level": curve.label, "argument": smoother.argument, "x": x}
        df = 1 + state.bends_learned[index]
        parts.append(pd.DataFrame(own | {"estimate": heights.mean(0), "low": low, "high": high, "df": df}))
    return pd.concat(parts, ignore_index=True)


def _with_groups(state: MultilevelState) -> MultilevelState:
    if not state.layout.terms:
        raise InputError("This model has no group term. Add one, as in y ~ x + (1|g).")
    return state


def _summarised(draws: Mapping[str, Floats], level: float, name: str) -> pd.DataFrame:
    quantiles = [np.quantile(values, [0.5, *tails(level)]) for values in draws.values()]
    return pd.DataFrame(quantiles, pd.Index(draws, name=name), ["estimate", "low", "high"])
