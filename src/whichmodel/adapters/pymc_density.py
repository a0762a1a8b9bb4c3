"""A PyMC model's own densities, as functions of many unconstrained points."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.utils import replace_rvs_by_values
from pymc.pytensorf import compile as compile_graph
from pytensor.graph.replace import clone_replace

from whichmodel.adapters.labelled import SAMPLE_DIMS
from whichmodel.adapters.pymc_graph import is_root, widens
from whichmodel.adapters.spill import batches, scratch
from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import InputError, Undefined
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.numerics.sources import as_log_likelihood

# Graphs that run once, or once for each draw, are not worth compiling.
INTERPRETED = "FAST_COMPILE"
# Numba needs no C compiler, and starts sooner than PyTensor's C code does on an empty cache.
COMPILED = "NUMBA"


class Batched:
    """A graph of one point, applied to many. A loop over compiled code is as quick as a vectorised graph."""

    def __init__(self, point: Any, output: Any, **options: Any) -> None:
        self._function = compile_graph([point], output.astype("float64"), on_unused_input="ignore", **options)
        self._function.trust_input = True
        self._lock = Lock()  # A compiled function reuses its buffers.

    def __call__(self, points: Floats, columns: Ints | slice = slice(None)) -> Floats:
        with self._lock, np.errstate(all="ignore"):
            points = np.require(points, np.float64, ["C", "W"])
            return np.array([self._function(point)[columns].copy() for point in points])


class PymcDensity:
    """A point is the model's free variables, unconstrained, flattened and laid end to end.

    `natural` has the draws of each free variable, as draws × its shape. `rows` counts those of each observed.
    """

    def __init__(self, model: Any, posterior: Mapping[str, Any], rows: Mapping[str, int], seed: int) -> None:
        self.model, self.rows, self.seed, self._posterior = model, rows, seed, posterior
        self.cost = sum(rows.values())
        ends = 2 + np.cumsum(list(rows.values()), dtype=int)
        self._columns = {name: np.arange(end - rows[name], end) for name, end in zip(rows, ends, strict=True)}

    @cached_property
    def natural(self) -> dict[Any, Any]:
        natural = {}
        for rv in self.model.free_RVs:
            stored, dims = self._posterior[rv.name], self.model.named_vars_to_dims.get(rv.name, ())
            values = stored.transpose(
                *SAMPLE_DIMS, *(dims if set(dims) <= set(stored.dims) else ()), ...
            ).values
            natural[rv] = values.reshape(-1, *values.shape[2:])
        return natural

    @property
    def chains(self) -> int:
        return int(self._posterior[self.model.free_RVs[0].name].sizes["chain"])

    @cached_property
    def points(self) -> Floats:
        return self.unconstrained(self.natural)

    @cached_property
    def places(self) -> dict[Any, slice]:
        return self._layout[0]

    def unconstrained(self, natural: Mapping[Any, Any]) -> Floats:
        return self._layout[2](np.hstack([natural[rv].reshape(len(natural[rv]), -1) for rv in self.natural]))

    def log_density(self, points: Floats) -> Floats:
        return self._terms(points, slice(0, 2)).sum(1)

    def log_root_prior(self, points: Floats) -> Floats:
        """The part of `log_density` that comes from the priors that can be widened."""
        return self._terms(points, slice(0, 1))[:, 0]

    def log_density_but_roots(self, points: Floats) -> Floats:
        return self._terms(points, slice(1, 2))[:, 0]

    def log_likelihood(self, points: Floats, name: str, rows: Ints) -> Floats:
        return self._terms(points, self._columns[name][rows])

    def log_mass(self, points: Floats, name: str, rows: Ints) -> Floats:
        """The log probability of y ± ½. Where that underflows, the density is as good."""
        mass = self._masses(points, self._columns[name][rows] - 2)
        if np.isfinite(mass).all():
            return mass
        return np.where(np.isfinite(mass), mass, self.log_likelihood(points, name, rows))

    def at_draws(self, name: str, function: Callable[[Floats, str, Ints], Floats]) -> LogLikelihood:
        values, rows = scratch((len(self.points), self.rows[name])), np.arange(self.rows[name])
        for some in batches(*values.shape):
            values[some] = function(self.points[some], name, rows)
        return as_log_likelihood(values.reshape(self.chains, -1, len(rows)))

    def replicates(self, name: str) -> LogLikelihood:
        model, seed = self.model, np.random.SeedSequence([self.seed, *name.encode()]).generate_state(1)[0]
        given = {rv: value for rv, value in model.rvs_to_values.items() if rv is not model[name]}
        (drawn,) = replace_rvs_by_values(
            [model[name]], rvs_to_values=given, rvs_to_transforms=model.rvs_to_transforms
        )
        try:
            draw = self.batched(drawn.ravel(), random_seed=int(seed), mode=INTERPRETED)
            return self.at_draws(name, lambda points, *_: draw(points))
        except NotImplementedError:
            raise Undefined(
                f"The distribution of {name} cannot make random draws.", "no_replicates"
            ) from None

    def batched(self, graph: Any, mode: str = COMPILED, **options: Any) -> Batched:
        """A graph of the model's value variables, as a function of points."""
        point = pt.dvector()
        values = {
            (value := self.model.rvs_to_values[rv]): _shaped(point[place], self._layout[1][rv], value)
            for rv, place in self.places.items()
        }
        return Batched(point, clone_replace(graph, values), mode=mode, **options)

    @cached_property
    def _terms(self) -> Batched:
        """One vector, so that one compilation serves: the root priors, all the rest, then every row."""
        model = self.model
        factors = [*model.basic_RVs, *model.potentials]
        terms = dict(zip(factors, model.logp(factors, sum=False), strict=True))
        roots = [rv for rv in model.free_RVs if is_root(rv, model) and widens(rv)]
        parts = [[terms[rv] for rv in roots], [term for rv, term in terms.items() if rv not in roots]]
        totals = pt.stack([sum((term.sum() for term in part), pt.zeros(())) for part in parts])
        return self.batched(pt.concatenate([totals, *(terms[model[name]].ravel() for name in self.rows)]))

    @cached_property
    def _masses(self) -> Batched:
        masses = []
        for rv in (self.model[name] for name in self.rows):
            try:
                low, high = (
                    pm.logcdf(rv, self.model.rvs_to_values[rv] + half, warn_rvs=False) for half in (-0.5, 0.5)
                )
            except NotImplementedError:
                raise InputError(
                    f"{rv.name} has a density with no distribution function in PyMC, so it cannot be "
                    "integrated over y ± ½ to meet a model of counts. Leave one of the two out."
                ) from None
            masses.append((high + pt.log(-pt.expm1(low - high))).ravel())
        return self.batched(self.model.replace_rvs_by_values([pt.concatenate(masses)])[0])

    @cached_property
    def _layout(self) -> tuple[dict[Any, slice], dict[Any, tuple[int, ...]], Batched]:
        """Each variable's place in a point and its shape there, and the map from natural values to points."""
        model, flat = self.model, pt.dvector()
        places = _end_to_end([draws.shape[1:] for draws in self.natural.values()])
        given = {
            rv: _shaped(flat[place], draws.shape[1:], rv)
            for (rv, draws), place in zip(self.natural.items(), places, strict=True)
        }
        # A transform may depend on other variables, as the bounds of a uniform do.
        forward = [
            transform.forward(value, *rv.owner.inputs)
            if (transform := model.rvs_to_transforms[rv])
            else value
            for rv, value in given.items()
        ]
        forward = replace_rvs_by_values(forward, rvs_to_values=given)
        first = np.concatenate([np.ravel(draws[0]) for draws in self.natural.values()]).astype(np.float64)
        shapes = [np.shape(value) for value in compile_graph([flat], forward, mode=INTERPRETED)(first)]
        function = Batched(flat, pt.concatenate([value.ravel() for value in forward]), mode=INTERPRETED)
        return (
            dict(zip(given, _end_to_end(shapes), strict=True)),
            dict(zip(given, shapes, strict=True)),
            function,
        )


def _shaped(values: Any, shape: tuple[int, ...], like: Any) -> Any:
    shaped = (
        values.reshape(shape) if len(shape) > 1 else pt.specify_shape(values, shape) if shape else values[0]
    )
    return like.type.filter_variable(shaped.astype(like.dtype))


def _end_to_end(shapes: Sequence[tuple[int, ...]]) -> list[slice]:
    ends = np.cumsum([math.prod(shape) for shape in shapes]).tolist()
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
