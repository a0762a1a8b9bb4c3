"""A PyMC model's own densities."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from numba import NumbaPerformanceWarning
from pymc.distributions.distribution import support_point
from pymc.logprob.utils import replace_rvs_by_values
from pymc.pytensorf import compile as compile_graph
from pytensor.graph.replace import clone_replace, vectorize_graph

from whichmodel.adapters import pymc_graph
from whichmodel.adapters.density.base import Density, Free, Layout, end_to_end, sizes_of
from whichmodel.adapters.labelled import SAMPLE_DIMS
from whichmodel.adapters.pymc_graph import INTERPRETED, distribution
from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError, Undefined

# Numba needs no C compiler, and starts sooner than PyTensor's C code does on an empty cache.
COMPILED = "NUMBA"
ANOTHER_MODEL = "Give the model that was sampled, with the data that it had then."
_CHECKED_DRAWS = 50


class Batched:
    """A graph of one point, applied to many. A loop over compiled code is as quick as a vectorised graph."""

    def __init__(self, point: Any, output: Any, **options: Any) -> None:
        self._function = compile_graph([point], output.astype("float64"), on_unused_input="ignore", **options)
        self._function.trust_input = True
        self._lock = Lock()  # A compiled function reuses its buffers.

    def __call__(self, points: Floats) -> Floats:
        with self._lock, np.errstate(all="ignore"):
            points = np.require(points, np.float64, ["C", "W"])
            # Numba compiles at the first call, with advice that is not for our users.
            with warnings.catch_warnings(action="ignore", category=NumbaPerformanceWarning):
                first = self._function(points[0])
            values = np.empty((len(points), len(first)))
            values[0] = first
            for row, point in enumerate(points[1:], 1):
                values[row] = self._function(point)
            return values


class PymcDensity(Density):
    def __init__(
        self, model: Any, posterior: Mapping[str, Any], stats: Mapping[str, Any], rows: Mapping[str, int]
    ) -> None:
        super().__init__(rows)
        self.model, self._posterior, self._stats = model, posterior, stats
        self.chains = int(posterior[model.free_RVs[0].name].sizes["chain"])

    @cached_property
    def natural(self) -> dict[str, Any]:  # type: ignore[override]
        natural = {}
        for rv in self.model.free_RVs:
            stored, dims = self._posterior[rv.name], self.model.named_vars_to_dims.get(rv.name, ())
            values = stored.transpose(
                *SAMPLE_DIMS, *(dims if set(dims) <= set(stored.dims) else ()), ...
            ).values
            natural[rv.name] = values.reshape(-1, *values.shape[2:])
        return natural

    @cached_property
    def free(self) -> list[Free]:
        model, found = self.model, []
        for rv in model.free_RVs:
            shape = self.natural[rv.name].shape[1:]
            dims = model.named_vars_to_dims.get(rv.name) or [None] * len(shape)
            axes = [
                pd.Index(model.coords.get(dim) or range(size)) for dim, size in zip(dims, shape, strict=True)
            ]
            kind = (
                pymc_graph.is_root(rv, model),
                model.rvs_to_transforms[rv] is not None,
                rv.owner.op.ndim_supp > 0,
            )
            found.append(Free(rv.name, axes, distribution(rv), *kind))
        return found

    @property
    def extras(self) -> list[str]:
        return [potential.name for potential in self.model.potentials]

    @property
    def discrete(self) -> list[str]:
        return [value.name for value in self.model.discrete_value_vars]

    def improper(self, names: Sequence[str]) -> str | None:
        return pymc_graph.improper(self.model, [self.model[name] for name in names])

    def handwritten(self) -> list[str]:
        return [rv.name for rv in self.model.basic_RVs if pymc_graph.is_handwritten(rv, self.model)]

    def centre(self, name: str) -> Floats:
        rv = self.model[name]
        centre = np.asarray(support_point(rv).eval(mode=INTERPRETED), np.float64)
        if distribution(rv) != "LogNormal":
            return centre
        return np.broadcast_to(
            np.exp(rv.owner.op.dist_params(rv.owner)[0].eval(mode=INTERPRETED)), centre.shape
        )

    def unconstrained(self, natural: Mapping[str, Any]) -> Floats:
        parts = self._transformed(natural).values()
        return np.hstack([part.reshape(len(part), -1) for part in parts], dtype=np.float64)

    @cached_property
    def layout(self) -> Layout:
        names, graphs = [*self.extras, *self.natural], self._term_graphs
        sizes = self._batched(pt.stack([graphs[name].size for name in names]), INTERPRETED)(self.points[:1])[
            0
        ]
        widths = dict(zip(names, map(int, sizes), strict=True))
        parts = ({name: widths[name] for name in part} for part in (self.extras, self.natural))
        return Layout.of(sizes_of(self._shapes), *parts, self.rows)

    def own_terms(self, points: Floats) -> Floats:
        return self._terms(points)

    def mass_between(self, name: str, low: Floats, high: Floats) -> Batched:
        rv = self.model[name]
        shape = self.model.rvs_to_values[rv].shape
        try:
            below, upto = (
                pm.logcdf(rv, pt.reshape(edge, shape, ndim=rv.ndim), warn_rvs=False) for edge in (low, high)
            )
        except NotImplementedError:
            raise InputError(
                f"{name} has a density with no distribution function in PyMC, so it cannot be "
                "integrated over y ± ½ to meet a model of counts. Leave one of the two out."
            ) from None
        mass = (upto + pt.log(-pt.expm1(below - upto))).ravel()
        return self._batched(self.model.replace_rvs_by_values([mass])[0], COMPILED)

    def simulator(self, name: str) -> Callable[[Floats], Floats]:
        model, seed = self.model, np.random.SeedSequence([self.seed, *name.encode()]).generate_state(1)[0]
        given = {rv: value for rv, value in model.rvs_to_values.items() if rv is not model[name]}
        (drawn,) = replace_rvs_by_values(
            [model[name]], rvs_to_values=given, rvs_to_transforms=model.rvs_to_transforms
        )
        try:
            (draw := self._batched(drawn.ravel(), INTERPRETED, random_seed=int(seed)))(self.points[:1])
        except NotImplementedError:
            raise Undefined(
                f"The distribution of {name} cannot make random draws.", "no_replicates"
            ) from None
        return draw

    def require_own_draws(self) -> None:
        """NUTS records the log density of each draw, which tells its model from any other."""
        stats = self._stats
        name = "lp" if "tree_depth" in stats else "logp" if "depth" in stats else ""
        alone = not ({"accepted", "nstep_in"} & set(stats) or self.discrete)
        if not (alone and name in stats and stats[name].dims == SAMPLE_DIMS):
            return
        if len(theirs := np.ravel(stats[name])) == len(self.points):
            theirs, ours = theirs[:_CHECKED_DRAWS], self.log_density(self.points[:_CHECKED_DRAWS])
            # Some samplers record its negative.
            if min(np.std(ours - theirs), np.std(ours + theirs)) > 0.01 + 1e-5 * np.abs(ours).max():
                raise InputError(f"The model's density is not the one that made these draws. {ANOTHER_MODEL}")

    def _batched(self, graph: Any, mode: str, **options: Any) -> Batched:
        """A graph of the model's value variables, as a function of points."""
        point, shapes = pt.dvector(), self._shapes
        values = {
            (value := self.model.rvs_to_values[self.model[name]]): _part(point, place, shapes[name], value)
            for name, place in end_to_end(sizes_of(shapes)).items()
        }
        return Batched(point, clone_replace(graph, values), mode=mode, **options)

    @cached_property
    def _term_graphs(self) -> dict[str, Any]:
        names = [*self.extras, *self.natural, *self.rows]
        terms = self.model.logp([self.model[name] for name in names], sum=False)
        return {name: term.ravel() for name, term in zip(names, terms, strict=True)}

    @cached_property
    def _terms(self) -> Batched:
        """One vector, so that one compilation serves."""
        return self._batched(pt.concatenate(list(self._term_graphs.values())), COMPILED)

    @cached_property
    def _shapes(self) -> dict[str, tuple[int, ...]]:
        """In a point."""
        first = {name: draws[:1] for name, draws in self.natural.items()}
        return {name: values.shape[1:] for name, values in self._transformed(first).items()}

    def _transformed(self, natural: Mapping[str, Any]) -> dict[str, Any]:
        inputs = [np.asarray(natural[rv.name], rv.dtype) for rv in self.model.free_RVs]
        with np.errstate(all="ignore"):
            return dict(zip(self.natural, self._forward(*inputs), strict=True))

    @cached_property
    def _forward(self) -> Any:
        """From draws of every variable to those of their transforms. A transform may depend on others."""
        model, given = self.model, {rv: rv.type() for rv in self.model.free_RVs}
        forward = [
            transform.forward(value, *rv.owner.inputs)
            if (transform := model.rvs_to_transforms[rv])
            else value
            for rv, value in given.items()
        ]
        many = {one: pt.tensor(dtype=one.dtype, shape=(None, *one.type.shape)) for one in given.values()}
        forward = vectorize_graph(replace_rvs_by_values(forward, rvs_to_values=given), many)
        return compile_graph(list(many.values()), forward, mode=INTERPRETED)


def _part(point: Any, place: slice, shape: tuple[int, ...], like: Any) -> Any:
    if len(shape) > 1:
        part = point[place].reshape(shape)
    else:
        part = pt.specify_shape(point[place], shape) if shape else point[place.start]
    return like.type.filter_variable(part.astype(like.dtype))
