"""A NumPyro model's own densities, in the precision that JAX is set to."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.distributions import biject_to, constraints

from whichmodel.adapters import numpyro_sites as sites
from whichmodel.adapters.density.base import Density, Free, Layout, end_to_end, sizes_of
from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import InputError, Undefined


class NumpyroDensity(Density):
    """`trace` runs the model with a function that gives each site its value. The `kept` rows count."""

    extra_term = "factor"

    def __init__(self, trace: sites.Tracer, samples: Mapping[str, Any], kept: Mapping[str, Ints]) -> None:
        super().__init__({name: len(rows) for name, rows in kept.items()})
        self._trace, self._kept, self.chains = trace, kept, len(next(iter(samples.values())))
        self._first = trace(lambda site: samples[site["name"]][0, 0] if site["name"] in samples else None)
        latent = [name for name, site in self._first.items() if not site["is_observed"]]
        self.natural = {name: samples[name].reshape(-1, *samples[name].shape[2:]) for name in latent}

    @cached_property
    def free(self) -> list[Free]:
        return [self._free(name, self._first[name]) for name in self.natural]

    @property
    def extras(self) -> list[str]:
        return [name for name, site in self._first.items() if sites.is_factor(site)]

    @property
    def discrete(self) -> list[str]:
        return [name for name in self.natural if self._first[name]["fn"].support.is_discrete]

    def improper(self, names: Sequence[str]) -> str | None:
        name = next((name for name in names if sites.is_improper(self._first[name])), None)
        return name and f"the density of {name} is improper or not normalised"

    def handwritten(self) -> list[str]:
        return [name for name, site in self._first.items() if sites.is_handwritten(site)]

    def centre(self, name: str) -> Floats:
        return np.broadcast_to(sites.centre(self._first[name]["fn"]), self.natural[name].shape[1:])

    def unconstrained(self, natural: Mapping[str, Any]) -> Floats:
        def inverse(values: Mapping[str, Any]) -> Any:
            trace = self._trace(lambda site: values.get(site["name"]))
            return jnp.concatenate([jnp.ravel(_to_support(trace[n]).inv(values[n])) for n in self.natural])

        return np.asarray(jax.jit(jax.vmap(inverse))(dict(natural)), np.float64)

    @cached_property
    def layout(self) -> Layout:
        widths = {name: np.size(sites.log_prob(site)) for name, site in self._first.items()}
        parts = ({name: widths[name] for name in part} for part in (self.extras, self.natural))
        return Layout.of(sizes_of(self._shapes), *parts, self.rows)

    def own_terms(self, points: Floats) -> Floats:
        return self._terms(points)

    def mass_between(self, name: str, low: Floats, high: Floats) -> Callable[[Floats], Floats]:
        edges = np.tile(np.ravel(self._first[name]["value"]).astype(float), (2, 1))
        edges[:, self._kept[name]] = low, high
        shape = np.shape(self._first[name]["value"])

        def log_mass(point: Any, _: Any) -> Any:
            distribution = sites.unwrapped(self._at(point)[0][name]["fn"])
            # Below its support, a distribution function may be NaN.
            below, upto = (jnp.nan_to_num(distribution.cdf(edge.reshape(shape))) for edge in edges)
            return jnp.log(upto - below).ravel()[self._kept[name]]

        reason = f"{name} has no distribution function, so it cannot meet a model of counts. Leave one out."
        return self._batched(log_mass, InputError(reason))

    def simulator(self, name: str) -> Callable[[Floats], Floats]:
        def simulate(point: Any, key: Any) -> Any:
            site = self._at(point)[0][name]
            return site["fn"].expand(jnp.shape(sites.log_prob(site))).sample(key).ravel()[self._kept[name]]

        return self._batched(
            simulate, Undefined(f"The distribution of {name} cannot make random draws.", "no_replicates")
        )

    @cached_property
    def _terms(self) -> Callable[[Floats], Floats]:
        def terms(point: Any, _: Any) -> Any:
            trace, log_slopes = self._at(point)
            found = {name: sites.log_prob(site) for name, site in trace.items()}
            for name, slopes in log_slopes.items():
                found[name] += (
                    slopes.reshape(*found[name].shape, -1).sum(-1)
                    if slopes.size > found[name].size
                    else slopes
                )
            rows = (found[name].ravel()[kept] for name, kept in self._kept.items())
            return jnp.concatenate([*(found[name].ravel() for name in (*self.extras, *self.natural)), *rows])

        return self._batched(terms, Undefined("Its density cannot be computed.", "no_evidence"))

    @cached_property
    def _shapes(self) -> dict[str, tuple[int, ...]]:
        """In a point."""
        return {
            n: tuple(_to_support(self._first[n]).inverse_shape(d.shape[1:])) for n, d in self.natural.items()
        }

    def _at(self, point: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """The sites, and the log slope of each variable's transform."""
        places, log_slopes = end_to_end(sizes_of(self._shapes)), {}

        def value(site: Mapping[str, Any]) -> Any:
            if (name := site["name"]) not in places:
                return None
            free = point[places[name]].reshape(self._shapes[name])
            if site["fn"].support.is_discrete:
                return free.astype(int)
            natural = (transform := _to_support(site))(free)
            log_slopes[name] = transform.log_abs_det_jacobian(free, natural)
            return natural

        return self._trace(value), log_slopes

    def _batched(
        self, function: Callable[[Any, Any], Any], refusal: InputError
    ) -> Callable[[Floats], Floats]:
        """`function` takes a point and a random key. Batches have one size, so it is compiled once."""
        compiled, size = jax.jit(jax.vmap(function)), self.batch_size
        seeds = np.random.default_rng(self.seed)

        def apply(points: Floats) -> Floats:
            padded = np.resize(points, (-(-len(points) // size), size, points.shape[1]))
            keys = seeds.integers(2**32, size=(len(padded), size, 2), dtype=np.uint32)
            try:
                values = [compiled(batch, key) for batch, key in zip(padded, keys, strict=True)]
            except NotImplementedError:
                raise refusal from None
            return np.concatenate(values, dtype=np.float64)[: len(points)]

        return apply

    def _free(self, name: str, site: Mapping[str, Any]) -> Free:
        last = {other: draws[0 if other == name else -1] for other, draws in self.natural.items()}
        moved = self._trace(lambda each: last.get(each["name"]))[name]
        root, transform = np.array_equal(sites.log_prob(site), sites.log_prob(moved)), _to_support(site)
        axes = [range(size) for size in self.natural[name].shape[1:]]
        distribution = sites.unwrapped(site["fn"])
        transformed = not np.array_equal(transform.inv(site["value"]), site["value"])
        return Free(name, axes, type(distribution).__name__, root, transformed, site["fn"].event_dim > 0)


def _to_support(site: Mapping[str, Any]) -> Any:
    support = site["fn"].support
    return biject_to(constraints.real if support.is_discrete else support)
