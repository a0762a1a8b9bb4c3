"""A PyMC model with its draws. Its densities give the log-likelihood, repair, evidence and replicates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from math import hypot
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from pymc.backends.arviz import find_constants, find_observations

from whichmodel.adapters import pymc_priors
from whichmodel.adapters.fit import PosteriorFit, StoredDraws, StoredEvidence, Variables
from whichmodel.adapters.labelled import SAMPLE_DIMS, row_labels
from whichmodel.adapters.pymc_density import PymcDensity
from whichmodel.adapters.pymc_graph import distribution, unnormalised
from whichmodel.adapters.stored import Observed, Stored
from whichmodel.core.arrays import Floats, Ints, Rows
from whichmodel.core.errors import InputError, Undefined
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.sampling import Estimate, Joint
from whichmodel.core.target import Target
from whichmodel.core.wording import listed
from whichmodel.numerics.bridge import bridge_sampling
from whichmodel.numerics.reweighting import log_evidence_ratio

_ANOTHER_MODEL = "Give the model that was sampled, with the data that it had then."
_CHECKED_DRAWS = 50


def attach(model: Any, draws: Stored, seed: int, posterior: Mapping[str, Any] | None = None) -> Stored:
    """`posterior` stands in for the stored one, where that is not of the model's own variables."""
    if not isinstance(model, pm.Model):
        raise InputError(f"Expected a PyMC model, not {type(model).__name__}.")
    posterior = draws.groups.get("posterior", {}) if posterior is None else posterior
    if absent := [rv.name for rv in model.free_RVs if rv.name not in posterior]:
        raise InputError(f"The fit has no draws of {listed(absent)}. {_ANOTHER_MODEL}")
    observations = _unchanged_data(model, draws.groups)
    targets = {rv.name: _target(model, rv, observations.get(rv.name)) for rv in model.observed_RVs}
    density = PymcDensity(model, posterior, {name: len(target) for name, target in targets.items()}, seed)
    verify = cache(partial(_verify, density, draws.groups.get("sample_stats", {})))

    def computed(name: str) -> LogLikelihood:
        verify()
        return density.at_draws(name, density.log_likelihood)

    variables = dict(draws.variables)
    for name, target in targets.items():
        stored = variables.get(name) if name in draws.groups.get("log_likelihood", {}) else None
        own = Observed(target, cache(partial(computed, name)))
        if stored is not None and len(stored.target) == len(target) and stored.target.values is None:
            stored = replace(stored, target=target) if stored.target.rows.equals(target.rows) else stored
        chosen = stored or own
        drawable = target.values is not None and chosen.target.rows.equals(target.rows)
        replicates = chosen.replicates or (cache(partial(density.replicates, name)) if drawable else None)
        discrete = replace(chosen.target, discrete=target.discrete)
        variables[name] = replace(chosen, target=discrete, replicates=replicates)
    return replace(
        draws, library="PyMC", variables=variables, model=model, density=density, fit_class=PymcFit
    )


class PymcDraws(StoredDraws):
    """`rounded` ones are scored by the probability of y ± ½."""

    def __init__(self, stored: Stored, var: Variables, rounded: bool) -> None:
        super().__init__(stored, var)
        self.rounded = rounded

    def log_likelihood(self) -> LogLikelihood:
        return replace(super().log_likelihood(), scored=self._masses.block if self.rounded else None)

    def replicate(self, draws: Ints, rows: Rows, rng: np.random.Generator) -> Floats:
        drawn = super().replicate(draws, rows, rng)
        return np.round(drawn) if self.rounded else drawn

    def joint(self) -> Joint:
        density, scored = self.density, self._by_row(self.density.log_mass) if self.rounded else None
        by_row = self._by_row(density.log_likelihood)
        return Joint(density.points, density.chains, density.log_density, by_row, density.cost, scored)

    @cached_property
    def density(self) -> PymcDensity:
        """The model's, once it is known to be that of the draws, and they can be moved."""
        density: PymcDensity = self.stored.density
        if discrete := [value.name for value in density.model.discrete_value_vars]:
            raise Undefined(
                f"Its draws cannot be moved, since {listed(discrete)} is discrete.", "no_evidence"
            )
        if not np.isfinite(density.points).all():
            raise Undefined("Some draws lie on the very edge of their range.", "no_evidence")
        _verify(density, self.stored.groups.get("sample_stats", {}))
        for name, observed in self.stored.variables.items():
            if name not in density.rows or not _agrees(density, name, observed.log_likelihood):
                raise Undefined(f"The stored log-likelihood of {name} is not the model's own.", "no_evidence")
        return density

    @cached_property
    def _masses(self) -> LogLikelihood:
        density, chosen = self.density, self.selection
        return chosen.source({name: density.at_draws(name, density.log_mass) for name in chosen.variables})

    def _by_row(self, function: Callable[[Floats, str, Ints], Floats]) -> Callable[[Floats, Ints], Floats]:
        return lambda points, rows: self.selection.merged(partial(function, points), rows)


class PymcEvidence(StoredEvidence):
    """The sampler's own estimate where it has one, and else bridge sampling."""

    _draws: PymcDraws

    def log_evidence(self) -> Estimate:
        self.require_all_variables()
        known = self._draws.stored.evidence
        if known is None and (reason := self._unnormalised):
            raise Undefined(f"There is no evidence, since {reason}. Use proper priors alone.", "no_evidence")
        return known if known and not self._draws.rounded else self._bridged  # A sampler's is of the density.

    def by_width(self, widths: Sequence[float]) -> list[float]:
        if self._unnormalised:
            return super().by_width(widths)
        unscored = self.log_evidence().value - (self._ratio(None).value if self._draws.rounded else 0)
        ratios = map(self._ratio, widths)
        return [unscored + ratio.value if ratio.reliable else np.nan for ratio in ratios]

    def point_null(self, parameter: str, value: float) -> Estimate:
        return pymc_priors.log_density_ratio(self._draws.density, parameter, value)

    @property
    def _unnormalised(self) -> str | None:
        model = self._draws.stored.density.model
        return unnormalised(model, model.free_RVs)

    @cached_property
    def _bridged(self) -> Estimate:
        density = self._draws.density
        rng = np.random.default_rng(density.seed)
        found = bridge_sampling(density.points, density.log_density, chains=density.chains, rng=rng)
        if not self._draws.rounded:
            return found
        ratio = self._ratio(None)
        reliable = found.reliable and ratio.reliable
        return replace(
            found, value=found.value + ratio.value, se=hypot(found.se, ratio.se), reliable=reliable
        )

    def _ratio(self, width: float | None) -> Estimate:
        """Of the evidence as it is scored, and with priors this wide, to that of the model as sampled."""
        density, joint = self._draws.density, self._draws.joint()
        fitted = density.log_density if width is None else pymc_priors.widened(density, width)
        blocks = np.array_split(np.arange(density.cost), 1 + density.cost // 256)

        def as_scored(at: Floats) -> Floats:
            if joint.scored is None:
                return fitted(at)
            return fitted(at) + sum(
                (joint.scored(at, b) - joint.log_likelihood(at, b)).sum(1) for b in blocks
            )

        return log_evidence_ratio(density.points, self._at_draws, as_scored, chains=density.chains)

    @cached_property
    def _at_draws(self) -> Floats:
        return self._draws.density.log_density(self._draws.density.points)


class PymcFit(PosteriorFit):
    draws: PymcDraws

    def __init__(self, stored: Stored, var: Variables, rounded: bool = False) -> None:
        super().__init__(stored, var)
        self.draws = PymcDraws(stored, var, rounded)
        self.evidence = PymcEvidence(self.draws)
        if rounded:
            self.target = replace(self.target, discrete=True)

    def rounded(self) -> "PymcFit":
        return type(self)(self.stored, self.draws.var, rounded=True)


def _unchanged_data(model: Any, groups: Mapping[str, Any]) -> dict[str, Any]:
    """The model's observations. `pm.set_data`, as used for predictions, would make it another model."""
    observations = find_observations(model)
    for held, group in ((observations, "observed_data"), (find_constants(model), "constant_data")):
        for name, stored in groups.get(group, {}).items():
            if name in held and stored.dtype.kind in "biuf":
                now, then = np.ravel(held[name]).astype(float), np.ravel(stored).astype(float)
                if now.shape != then.shape or not np.allclose(now, then, 1e-6, 0, equal_nan=True):
                    raise InputError(f"The model's {name} is not the fit's. {_ANOTHER_MODEL}")
    return observations


def _target(model: Any, rv: Any, y: Any) -> Target:
    y = np.asarray(model.rvs_to_values[rv].eval(mode="FAST_COMPILE") if y is None else y)
    shape = y.shape[: y.ndim - getattr(rv.owner.op, "ndim_supp", 0)]
    dims = model.named_vars_to_dims.get(rv.name) or ()
    sizes = {(dims[axis:] or [None])[0] or f"dim_{axis}": size for axis, size in enumerate(shape)}
    indexes = {dim: pd.Index(labels) for dim in sizes if (labels := model.coords.get(dim)) is not None}
    rows, labelled = row_labels(sizes, indexes)
    values = y.astype(np.float64).ravel() if y.size == len(rows) else None
    # A custom distribution is of floats unless its author says otherwise, even when it is one of counts.
    unknown = "Custom" in distribution(rv) and not (y % 1).any() and "float" in rv.dtype
    return Target(rows, rv.name, values, None if unknown else "float" not in rv.dtype, labelled)


def _verify(density: PymcDensity, stats: Mapping[str, Any]) -> None:
    """NUTS records the log density of each draw, which tells the model that was sampled from any other."""
    name = "lp" if "tree_depth" in stats else "logp" if "depth" in stats else ""
    alone = not ({"accepted", "nstep_in"} & set(stats) or density.model.discrete_value_vars)
    if not (alone and name in stats and stats[name].dims == SAMPLE_DIMS):
        return
    if len(theirs := np.ravel(stats[name])) == len(density.points):
        theirs, ours = theirs[:_CHECKED_DRAWS], density.log_density(density.points[:_CHECKED_DRAWS])
        # Some samplers record its negative.
        if min(np.std(ours - theirs), np.std(ours + theirs)) > 0.01 + 1e-5 * np.abs(ours).max():
            raise InputError(f"The model's density is not the one that made these draws. {_ANOTHER_MODEL}")


def _agrees(density: PymcDensity, name: str, stored: Callable[[], LogLikelihood]) -> bool:
    source, rows = stored(), np.unique(np.linspace(0, density.rows[name] - 1, 8).astype(int))
    if (source.draws, source.rows) != (len(density.points), density.rows[name]):
        return False
    own = density.log_likelihood(density.points[:_CHECKED_DRAWS], name, rows)
    return np.allclose(source.take(rows)[:_CHECKED_DRAWS], own, 1e-3, 1e-3)
