"""The marginal prior density of one parameter, for the figure of prior and posterior."""

from dataclasses import replace

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.distributions import Normal, Uniform
from whichmodel.models.facets.draws import named_points
from whichmodel.models.facets.evidence import locate
from whichmodel.models.posteriors.sampling import sample_from
from whichmodel.models.state import State


def prior_density(state: State, parameter: str, values: Floats) -> Floats:
    """NaN outside the parameter's range. With no closed form, it is smoothed from draws of the prior."""
    training, prior, link = state.training, state.posterior.prior, state.training.family.link
    with np.errstate(all="ignore"):
        for extra, span in zip(training.family.extras, state.posterior.coordinates.spans[1:], strict=False):
            own = prior.extras[span.start - prior.size : span.stop - prior.size]
            if parameter == extra.name and parameter not in training.all_rows.extras:
                eta = extra.link.forward(values)
                return np.exp(own[0].log_density(eta)) / extra.link.slopes(eta)[0]
            if parameter == f"{extra.name}: intercept" and isinstance(own[0], Uniform):
                return np.exp(own[0].log_density(values))
        if parameter == "probability" and not training.design.names:
            eta = link.forward(values)
            slope = (link.inverse(eta + 1e-5) - link.inverse(eta - 1e-5)) / 2e-5
            return prior_density(state, "intercept", eta) / slope
    if parameter not in ["intercept", *training.design.names] and parameter in named_points(
        state, state.sample.points[:1]
    ):
        return _from_draws(state, parameter, values)
    column = locate(training, parameter, 0.0)[0]
    weights, centre = (
        training.all_rows.as_written(each)[..., column] for each in (prior.basis.T, prior.shift)
    )
    parts = [part for part, where in prior.parts if weights[where].any()]
    covered = sum(np.count_nonzero(weights[where]) for _, where in prior.parts) == np.count_nonzero(weights)
    if covered and (np.count_nonzero(weights) == 1 or all(isinstance(part, Normal) for part in parts)):
        scale = np.linalg.norm(weights)
        return np.exp(parts[0].log_density((values - centre) / scale)) / scale
    return _from_draws(state, parameter, values)


def _from_draws(state: State, parameter: str, values: Floats) -> Floats:
    from scipy.stats import gaussian_kde  # It takes a while to load.

    density = state.posterior.density
    alone = replace(
        density, rows=replace(density.rows, data=density.rows.data.take(slice(1)), weights=np.zeros(1))
    )
    # A flat prior on an extra has no peak, and none of them bears on the coefficients.
    extras = [Normal((e.low + e.high) / 2, 1) if isinstance(e, Uniform) else e for e in density.prior.extras]
    alone = replace(alone, prior=replace(alone.prior, extras=tuple(extras)))
    start = np.append(np.zeros(density.prior.size), [getattr(each, "mean", 0) for each in extras])
    sample = sample_from(alone, alone.smoothed().peak(start[None]), state.draws, state.rng("prior"))
    return gaussian_kde(named_points(state, sample.points)[parameter])(values)
