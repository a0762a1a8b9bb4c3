"""What one run of a search gives, on all the rows or on a fold's."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from whichmodel.core.arrays import Bools
from whichmodel.core.folds import Split
from whichmodel.engine.holdout import Holdout
from whichmodel.engine.search.criterion import SearchBasis
from whichmodel.engine.search.explore import Explored, Reach
from whichmodel.engine.search.space import Space
from whichmodel.models.model import Model

if TYPE_CHECKING:  # A search of subsets should not wait for these to load.
    from whichmodel.models.shrunk.average import Average
    from whichmodel.models.shrunk.members import HeldOutScores


@dataclass(frozen=True)
class Leader:
    """`gap` is its score less the best one's."""

    model: Model
    terms: Sequence[str]
    gap: float = 0.0


@dataclass(frozen=True, eq=False)
class Found:
    """The subsets of a `space` were scored in one `family`. With the best one's terms, each other family that
    was tried has its gap in `families`.

    A score times the `design_effect` is in elpd. Group terms that were settled beforehand have their net
    `group_gains`.
    """

    space: Space
    explored: Explored
    family: str
    families: Mapping[str, float] = field(default_factory=dict)
    design_effect: float = 1.0
    average: "Average | None" = None
    group_gains: Mapping[str, float] = field(default_factory=dict)

    def leader(self, subset: Bools, gap: float = 0.0, family: str | None = None) -> Leader:
        terms = self.space.readable(subset)
        return Leader(Model(self.space.outline.formula(terms), family or self.family), terms, gap)

    @property
    def winner(self) -> Leader:
        return self.leader(self.explored.best)

    def leading(self, count: int) -> list[Leader]:
        subsets, scores = self.explored.subsets, self.explored.scores
        places = self.explored.leading(count)
        return [self.leader(subsets[place], float(scores[place] - scores[places[0]])) for place in places]


class Searcher(ABC):
    """A whole search, which can be run on any rows."""

    basis: SearchBasis

    @abstractmethod
    def __call__(self, table: pd.DataFrame, holdout: Holdout, reach: Reach) -> Found:
        """`holdout` is for a basis that needs folds."""

    @abstractmethod
    def baselines(self, family: str | None) -> list[Model]:
        """Models with no free term, of which the first is in this family, or else in the usual one."""

    @abstractmethod
    def leaders(self, found: Found, rows: int) -> list[Leader]:
        """The models to compare, with the winner first."""

    def folds(self, rows: int) -> int | None:
        """How many the honest score has unless the user says, if that is not as for a comparison."""
        return None

    def score_average(self, found: Found, table: pd.DataFrame, split: Split) -> "HeldOutScores | None":
        """On the test rows, where the search has an average of its own."""
        return None
