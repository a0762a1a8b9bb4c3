"""What is the same for every candidate."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from whichmodel.core.quantities import Quantity

if TYPE_CHECKING:
    from whichmodel.core.folds import Folds


@dataclass(frozen=True)
class Setting:
    """A criterion may skip what is not `wanted`. `basis` is one that the user named."""

    wanted: Collection[Quantity]
    folds: "Folds"
    seed: int
    basis: Quantity | None = None
