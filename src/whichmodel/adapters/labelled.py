"""An xarray variable as draws × rows, by the names of its dimensions and not their order."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from whichmodel.adapters.spill import scratch
from whichmodel.core.errors import InputError
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.wording import listed
from whichmodel.numerics.sources import MOST_SLAB_CELLS, as_log_likelihood

SAMPLE_DIMS = ("chain", "draw")
_AUTOMATIC = re.compile(r"(.*_)?dim_\d+|__obs__|.*_obs")


def row_dims(array: Any) -> list[str]:
    return [dim for dim in array.dims if dim not in SAMPLE_DIMS]


def require_draws(array: Any) -> None:
    if "draw" not in array.dims:
        raise InputError(
            f"{array.name or 'The log-likelihood'} has the dimensions {listed(array.dims) or 'of a scalar'}. "
            "Name those of the sample chain and draw, or unstack them."
        )


def row_labels(sizes: Mapping[str, int], indexes: Mapping[Any, pd.Index]) -> tuple[pd.Index, bool]:
    """The rows that these dimensions span, the last running fastest, and whether those are real labels."""
    axes = [indexes.get(dim, pd.RangeIndex(size)) for dim, size in sizes.items()]
    counting = [axis.equals(pd.RangeIndex(len(axis))) for axis in axes]
    # Beside another dimension, a name alone says how the rows are laid out.
    named = [not _AUTOMATIC.fullmatch(str(dim)) and (dim in indexes or len(axes) > 1) for dim in sizes]
    labelled = any(named) or not all(counting)
    if len(axes) > 1:
        return pd.MultiIndex.from_product(
            [axis.to_flat_index() for axis in axes], names=list(sizes)
        ), labelled
    return (axes[0] if axes else pd.RangeIndex(1)), labelled


def by_rows(array: Any, dims: Sequence[str]) -> LogLikelihood:
    """`dims` are the variable's row dimensions, in the order that numbers the rows."""
    if not _is_stored(array.variable) and len(dims) == 1:
        return as_log_likelihood(array.variable.set_dims([*SAMPLE_DIMS, *dims]).values)
    rows = _Rows(array.variable, dims)
    return as_log_likelihood(rows.unpacked() if rows.draws * rows.width > MOST_SLAB_CELLS else rows)


def _is_stored(variable: Any) -> bool:
    """Whether it came from a file, where it may still be."""
    return bool(variable.chunks or {"source", "preferred_chunks"} & variable.encoding.keys())


class _Rows:
    """Chains × draws × rows of a variable that may be in a file. `width` is the rows in one stored chunk."""

    def __init__(self, variable: Any, dims: Sequence[str]) -> None:
        self._variable, self._dims, sizes = variable, dims, variable.sizes
        self._inner = math.prod(sizes[dim] for dim in dims[1:])
        self.shape = sizes.get("chain", 1), sizes["draw"], math.prod(sizes[dim] for dim in dims)
        self.dtype, self.draws = variable.dtype, self.shape[0] * self.shape[1]
        stored = variable.encoding.get("preferred_chunks", {})
        self._chunk = dict(stored) | {dim: max(lengths) for dim, lengths in variable.chunksizes.items()}
        self.width = self._chunk.get(dims[0], 1) * self._inner if dims else 1
        self.chunks = (self.width,)

    def __getitem__(self, key: tuple[Any, slice]) -> Any:
        start, stop, _ = key[1].indices(self.shape[-1])
        first, last = start // self._inner, -(-stop // self._inner)
        values = self._read({dim: slice(first, last) for dim in self._dims[:1]})
        return values[..., start - first * self._inner : stop - first * self._inner]

    def unpacked(self) -> Any:
        """A copy made chunk by chunk, for a layout in which a few rows of every draw touch most chunks."""
        copy, sizes = scratch(self.shape, self.dtype), {"chain": 1, **self._variable.sizes}
        dims = [*SAMPLE_DIMS, self._dims[0]]
        steps = [self._chunk.get(dim, 1 if dim == "chain" else sizes[dim]) for dim in dims]
        cuts = [[slice(i, i + n) for i in range(0, sizes[d], n)] for d, n in zip(dims, steps, strict=True)]
        for chains, draws, rows in itertools.product(*cuts):
            part = self._read(dict(zip(dims, (chains, draws, rows), strict=True)))
            copy[chains, draws, rows.start * self._inner : rows.stop * self._inner] = part
        return copy

    def _read(self, where: Mapping[str, slice]) -> Any:
        try:
            part = self._variable.isel(where, missing_dims="ignore").compute()
        except (OSError, RuntimeError, ValueError) as error:
            raise InputError(f"Cannot read the stored draws: {error}. Save the fit again.") from error
        values = part.set_dims([*SAMPLE_DIMS, *self._dims]).values
        return values.reshape(*values.shape[:2], -1)
