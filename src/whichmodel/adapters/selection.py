"""One observed variable, or several: summed row by row, or joined end to end."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.adapters.stored import Observed
from whichmodel.core.arrays import Floats, Ints, Rows
from whichmodel.core.errors import InputError
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.target import Target
from whichmodel.core.wording import listed, suggestion


@dataclass(frozen=True, eq=False)
class Selection:
    variables: Mapping[str, Observed]
    summed: bool = False

    @cached_property
    def target(self) -> Target:
        targets = [observed.target for observed in self.variables.values()]
        if len(targets) == 1:
            return targets[0]
        kinds = {target.discrete for target in targets}
        discrete = kinds.pop() if len(kinds) == 1 else None
        known = [target.values for target in targets if target.values is not None]
        complete = len(known) == len(targets)
        marks = [np.zeros(len(t), int) if t.censoring is None else t.censoring for t in targets]
        censored, opaque = any(map(np.any, marks)), any(target.opaque for target in targets)
        if self.summed:
            if not all(target.rows.equals(targets[0].rows) for target in targets):
                raise InputError(
                    f"{listed(self.variables)} have different rows, so they cannot be summed. "
                    f"To join them end to end, give var={list(self.variables)}."
                )
            total = reduce(np.add, known) if complete else None  # It tells these responses from others.
            name, censoring = " + ".join(self.variables), np.max(np.abs(marks), axis=0) if censored else None
            return Target(
                targets[0].rows,
                name,
                total,
                discrete,
                targets[0].labelled,
                censoring=censoring,
                opaque=opaque,
            )
        rows = targets[0].rows.append([t.rows for t in targets[1:]])
        labelled = all(t.labelled for t in targets)
        if not (labelled and rows.is_unique):
            names = np.repeat(list(self.variables), [len(target) for target in targets])
            rows = pd.MultiIndex.from_arrays([names, rows.to_flat_index()])
        values = np.concatenate(known) if complete else None
        censoring = np.concatenate(marks) if censored else None
        return Target(
            rows, listed(self.variables), values, discrete, labelled, censoring=censoring, opaque=opaque
        )

    def merged(self, read: Callable[[str, Ints], Any], rows: Rows) -> Floats:
        """Anything × these rows, given a way to read some rows of one variable."""
        wanted = positions(rows, len(self.target))
        if self.summed or len(self.variables) == 1:
            return reduce(np.add, (read(name, wanted) for name in self.variables))
        names = list(self.variables)
        starts = np.cumsum([0, *(len(observed.target) for observed in self.variables.values())])
        owners = np.searchsorted(starts, wanted, side="right") - 1
        return _gathered(owners, lambda owner, here: read(names[owner], wanted[here] - starts[owner]))

    def source(self, sources: Mapping[str, LogLikelihood]) -> LogLikelihood:
        first = next(iter(sources.values()))
        if len(sources) == 1:
            return first

        def block(rows: slice) -> Floats:
            return self.merged(lambda name, some: sources[name].take(some), rows)

        return replace(first, block=block, rows=len(self.target))


def names_in(var: str | Sequence[str] | None) -> list[str]:
    if isinstance(var, str):
        return [name.strip() for name in var.split("+")]
    return [] if var is None else list(var)


def select(variables: Mapping[str, Observed], var: str | Sequence[str] | None) -> Selection:
    names = [var] if isinstance(var, str) and var in variables else names_in(var) or list(variables)
    if not var and len(names) > 1:
        first, second = names[:2]
        raise InputError(
            f"There are several observed variables: {listed(names)}. Choose one with wm.Posterior(fit, "
            f'var="{first}"), sum them row by row with var="{first} + {second}", or join them end to end '
            f'with var=["{first}", "{second}"]. The command takes --var.'
        )
    for name in names:
        if name not in variables:
            raise InputError(f"There is no observed variable {name!r}. {suggestion(name, variables)}")
    if len(set(names)) < len(names):
        raise InputError(f"var names a variable twice: {var!r}. Name each once.")
    return Selection({name: variables[name] for name in names}, summed=isinstance(var, str))


def positions(rows: Rows, count: int) -> Ints:
    return np.arange(*rows.indices(count)) if isinstance(rows, slice) else np.asarray(rows)


def _gathered(owners: Ints, read: Callable[[int, Ints], Any]) -> Floats:
    """Read the columns of each owner together, and put them back in order."""
    places = {owner: np.flatnonzero(owners == owner) for owner in np.unique(owners)}
    columns = np.hstack([read(owner, here) for owner, here in places.items()])
    return columns[:, np.argsort(np.concatenate(list(places.values())))]
