"""What a multilevel fit reports: variances, their shares, each group's effects, and smooth curves."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.special import ndtri

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError, Undefined
from whichmodel.core.intervals import tails
from whichmodel.models.families.base import Parameter
from whichmodel.models.families.classes import ClassFamily
from whichmodel.models.multilevel.layout import Curve
from whichmodel.models.multilevel.parameters import of_variances
from whichmodel.models.multilevel.state import MultilevelState
from whichmodel.models.naming import constants

_POINTS = 100
_MOST_ROWS = 1000


def variances(state: MultilevelState, level: float) -> pd.DataFrame:
    table = _summarised(drawn_variances(state), level, "parameter")
    table["maximum_likelihood"] = np.nan
    with suppress(Undefined):
        table["maximum_likelihood"] = np.array(list(likeliest_variances(state).values()))
    return table


def drawn_variances(state: MultilevelState) -> dict[str, Floats]:
    return named_variances(state, state.draws.roots, state.draws.extras)


def likeliest_variances(state: MultilevelState) -> dict[str, float]:
    found = state.maximum
    named = named_variances(state, [root[None] for root in found.roots], found.extras[None])
    return {name: float(own[0]) for name, own in named.items()}


def named_variances(state: MultilevelState, roots: list[Floats], extras: Floats) -> dict[str, Floats]:
    of_extras = constants(state.plain.training, state.model.extra_parameters(extras))
    return of_variances(state.layout, roots) | of_extras


def icc(state: MultilevelState, level: float) -> pd.DataFrame:
    by_factor, noise = _variances_of_rows(_with_groups(state))
    total = sum(by_factor.values()) + noise
    shares = {factor: own / total for factor, own in by_factor.items()}
    together = {"all": np.sum(list(shares.values()), axis=0)} if len(shares) > 1 else {}
    return _summarised(shares | together, level, "factor")


def r2(state: MultilevelState, level: float) -> pd.DataFrame:
    """Nakagawa, Johnson and Schielzeth (2017). Smooths count as fixed terms, and an offset does not count."""
    layout, draws, locations = state.layout, state.draws, state.layout.layers.locations
    curves = [(index, curve) for index, curve in enumerate(layout.curves) if not curve.parameter]
    bends = [each for s in layout.design.smoothers for each in s.bends(s.x, s.levels)]
    columns = np.hstack([state.plain.training.data.location.matrix, *bends])
    of_locations = [
        draws.fixed.reshape(len(draws.fixed), locations, -1),
        *(_bends(state, i) for i, _ in curves),
    ]
    # Among several classes, it is the mean over the log odds of every pair.
    coefficients = np.linalg.solve(layout.layers.mixing(0)[:locations], np.concatenate(of_locations, axis=2))
    fixed = ((coefficients @ np.atleast_2d(np.cov(columns.T))) * coefficients).sum(2).mean(1)
    by_factor, noise = _variances_of_rows(state)
    explained = fixed + sum(by_factor.values())
    total = explained + noise
    return _summarised({"marginal": fixed / total, "conditional": explained / total}, level, "r2")


def _variances_of_rows(state: MultilevelState) -> tuple[dict[str, Floats], Floats]:
    """On average, from each factor's effects, and from noise. An effect for each row is noise."""
    layout = state.layout
    terms = [pair for pair in zip(layout.terms, state.draws.roots, strict=False) if not pair[0].parameter]
    found = {
        term.factor: np.zeros(len(state.draws.points))
        for i in layout.written
        if not (term := layout.terms[i]).parameter
    }
    for term, root in terms:
        loadings = term.grouped.loadings
        found[term.factor] += ((loadings.T @ loadings / len(loadings) @ root) * root).sum((1, 2))
    noise = _noise(state)
    for factor, codes in layout.factors.items():
        if codes.max() + 1 == len(codes):
            noise = noise + found.pop(factor, 0)
    return found, noise


def _noise(state: MultilevelState) -> Floats:
    """Its mean over some of the rows, since it differs where another parameter has a predictor."""
    training, draws, rng = state.plain.training, state.draws, state.plain.rng("noise")
    varies = state.layout.layers.latent[-1] >= training.family.locations or not all(
        each.constant for each in state.model.rows.extras.predictors
    )
    rows = rng.permutation(training.count)[: _MOST_ROWS if varies else 1]
    others = draws.of_training_rows(np.arange(len(draws.points)), rows, rng)[training.family.locations :]
    noise = training.data.observations.noise_variance(training.centre_and_unit[0], *others)
    return np.atleast_2d(noise).mean(1)


def group_effects(state: MultilevelState, level: float) -> pd.DataFrame:
    """From the nodes' moments, so that the cost does not grow with the draws."""
    nodes, layout, parts = _with_groups(state).draws.nodes, state.layout, []
    fit, weights, z = nodes.at.fit, np.exp(nodes.log_weights), ndtri(tails(level)[1])
    for index in layout.written:
        term, design = layout.terms[index], layout.terms[index].design
        root = np.kron(term.mixing[term.mixing.any(1)], term.unscaling) @ fit.given.roots.terms[index]
        means = root @ fit.effects[:, layout.structure.spans[index]].reshape(len(root), -1, design.count)
        mean = np.tensordot(weights, means, 1)
        within = np.einsum("fab,fbcg,fac->fag", root, fit.factorisation.term_covariance(index), root)
        sd = np.sqrt(np.tensordot(weights, within + (means - mean) ** 2, 1)).ravel()
        labels = [[term.factor], by_location(state, term.parameter, term.effects), design.levels]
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


def smooths(state: MultilevelState, level: float, response: str) -> pd.DataFrame:
    layout, parts, of_mean = state.layout, [], state.model.table.scale_of(response)
    if not layout.curves:
        raise InputError("This model has no smooth. Add one, as in y ~ s(x).")
    for index, curve in enumerate(layout.curves):
        own, slopes, bends = curve.own, _slopes(state, curve), _bends(state, index)
        x, names = (
            np.linspace(own.x.min(), own.x.max(), _POINTS),
            by_location(state, curve.parameter, [curve.term]),
        )
        scale = f"{curve.parameter.link.name}({curve.parameter.name})" if curve.parameter else of_mean
        df = 1 + state.bends_learned[index] / len(names)
        for place, name in enumerate(names):
            heights = np.outer(slopes[:, place], x - own.x.mean()) + bends[:, place] @ own.bends(x).T
            low, high = np.quantile(heights, tails(level), axis=0)
            labels = {
                "term": name,
                "level": own.label,
                "argument": curve.smoother.argument,
                "scale": scale,
                "x": x,
            }
            parts.append(
                pd.DataFrame(labels | {"estimate": heights.mean(0), "low": low, "high": high, "df": df})
            )
    return pd.concat(parts, ignore_index=True)


def _slopes(state: MultilevelState, curve: Curve) -> Floats:
    """Draws × locations of a curve's straight part."""
    draws, training = state.draws, state.plain.training
    column = 1 + curve.design.slope_of(curve.smoother, curve.own.level)
    if not curve.parameter:
        return draws.fixed.reshape(len(draws.fixed), training.family.locations, -1)[..., column]
    before = training.extra_bases[: training.family.extras.index(curve.parameter)]
    return state.model.extra_parameters(draws.extras)[:, [column + sum(len(own.shift) for own in before)]]


def _bends(state: MultilevelState, index: int) -> Floats:
    """Draws × locations × columns of a curve's coefficients."""
    layout, own = state.layout, state.draws.dense[:, len(state.model.coefficients.sd_of) :]
    mixing = layout.curves[index].mixing
    return mixing[mixing.any(1)] @ own[:, layout.curve_of == index].reshape(len(own), mixing.shape[1], -1)


def by_location(state: MultilevelState, parameter: Parameter | None, names: list[str]) -> list[str]:
    family = state.plain.training.family
    if parameter or not isinstance(family, ClassFamily) or family.locations == 1:
        return names
    return [f"{label}: {name}" for label in family.labels[1:] for name in names]


def _with_groups(state: MultilevelState) -> MultilevelState:
    if not state.layout.terms:
        raise InputError("This model has no group term. Add one, as in y ~ x + (1|g).")
    return state


def _summarised(draws: Mapping[str, Floats], level: float, name: str) -> pd.DataFrame:
    quantiles = [np.quantile(values, [0.5, *tails(level)]) for values in draws.values()]
    return pd.DataFrame(quantiles, pd.Index(draws, name=name), ["estimate", "low", "high"])
