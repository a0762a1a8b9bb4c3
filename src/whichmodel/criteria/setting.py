"""What is the same for every candidate."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from whichmodel.core.progress import track
from whichmodel.core.quantities import Quantity

if TYPE_CHECKING:
    from whichmodel.core.folds import Folds

Map = Callable[[Callable[[Any], Any], Sequence[Any], str], Iterable[Any]]


def _in_turn(work: Callable[[Any], Any], items: Sequence[Any], description: str) -> Iterable[Any]:
    return map(work, track(items, description))


@dataclass(frozen=True)
class Setting:
    """A criterion may skip what is not `wanted`. `basis` is one that is sure to be ranked on.

    `map` does some work on each item, perhaps on other cores.
    """

    wanted: Collection[Quantity]
    folds: "Folds"
    seed: int
    basis: Quantity | None = None
    map: Map = _in_turn
