"""The ways through a space: list it, exclude most of it by a bound, or climb."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.core.progress import counting
from whichmodel.engine.search.criterion import Criterion
from whichmodel.engine.search.scorers import Fits, Scorer
from whichmodel.engine.search.space import Space

_SECONDS = 3.0  # Of reckoned work, for the bounds and again for the climb.
_FEWEST_MODELS = 150  # Allowed however slow they are.
_MOST_BOUNDED = 32  # Terms. With more, a bound seldom finishes.
# In elpd. A model further behind than this has under 1/3,000 of the best one's weight.
_NEGLIGIBLE = 8.0
# By the seconds that one model may take: how many of the best are climbed from, and to how many neighbours.
_CLIMBS = {3e-4: (12, 16), 5e-3: (4, 8), np.inf: (2, 4)}
_LONGEST_FORWARD, _BREADTH_FORWARD = 15, 3
_SEED_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 48, 64)
_TIE = 1e-9


@dataclass(frozen=True)
class Reach:
    """A fold wants only the best subset, and tries bounds only if they settled the whole table's search."""

    bounded: bool = True
    for_weights: bool = True


@dataclass(frozen=True, eq=False)
class Explored:
    """The `subsets` that were scored. If it is `exact`, no other can beat their best."""

    subsets: Bools
    scores: Floats
    exact: bool

    @cached_property
    def sizes(self) -> Ints:
        return np.count_nonzero(self.subsets, axis=1)

    def leading(self, count: int) -> Ints:
        """The best first. A tie goes to the fewer terms, and then to the earlier ones."""
        cut = np.partition(self.scores, -min(count, len(self.scores)))[-min(count, len(self.scores))]
        near = np.flatnonzero((self.scores >= cut - _TIE) & (self.scores > -np.inf))
        subsets, rounded = self.subsets[near], np.round((self.scores[near] - self.scores.max()) / _TIE / 100)
        return near[np.lexsort([subsets @ np.arange(subsets.shape[1]), subsets.sum(1), -rounded])[:count]]

    @property
    def best(self) -> Bools:
        return self.subsets[self.leading(1)[0]]

    @cached_property
    def weights(self) -> Floats:
        return softmax(self.scores)

    def importance(self) -> Floats:
        telling = self.weights > 1e-12
        return np.minimum(self.weights[telling] @ self.subsets[telling], 1)

    def best_by_size(self) -> Ints:
        places = (np.flatnonzero(self.sizes == size) for size in np.unique(self.sizes))
        best = np.array([own[self.scores[own].argmax()] for own in places])
        return best[self.scores[best] > -np.inf]


class Explorer:
    """It scores no subset twice."""

    def __init__(self, space: Space, scorer: Scorer, criterion: Criterion) -> None:
        self._space, self._scorer, self._criterion = space, scorer, criterion
        self._places: dict[bytes, int] = {}
        self._subsets = np.empty((0, len(space)), bool)
        self._fits, self._parameters, self._scores = np.empty((3, 0))

    def explore(self, reach: Reach) -> Explored:
        space = self._space
        if listed := self._scorer.every(space):
            return Explored(listed[0], self._scored(*listed), exact=True)
        order = np.argsort(-self._scorer.losses(~space.nothing), kind="stable") if self._is_narrow else None
        sizes = [size for size in _SEED_SIZES if size < min(len(space), self._criterion.most_parameters)]
        self.score(
            [
                space.nothing,
                *(() if order is None else (space.adding(space.nothing, order[:k]) for k in sizes)),
            ]
        )
        if order is not None and reach.bounded and len(space) <= _MOST_BOUNDED and self._bound(order, 0):
            if reach.for_weights and not self._bound(order, _NEGLIGIBLE):
                self.climb()
            return self.found(exact=True)
        self._forward()
        self.climb()
        self.score([self._subsets[self._scores.argmax()] & ~space.is_higher])
        return self.found(exact=False)

    def explore_from(self, shortlist: Bools) -> Explored:
        """For a score that has no bound."""
        if listed := self._scorer.every(self._space):
            return Explored(listed[0], self._scored(*listed), exact=True)
        self.score([self._space.nothing, *shortlist])
        self.climb()
        return self.found(exact=False)

    @property
    def _is_narrow(self) -> bool:
        """Whether the model with every term can be fitted, and so says which of them matter."""
        rows, columns = self._scorer.squares.columns.matrix.shape
        return columns < rows - 2 or len(self._space) <= _MOST_BOUNDED / 2

    def found(self, exact: bool) -> Explored:
        return Explored(self._subsets, self._scores, exact)

    def score(self, subsets: Iterable[Bools]) -> Ints:
        """Their places among all that have been scored."""
        keyed = [(subset.tobytes(), subset) for subset in subsets]
        if new := {key: subset for key, subset in keyed if key not in self._places}:
            found = self._scorer(stacked := np.array(list(new.values())))
            self._places |= {key: place for place, key in enumerate(new, len(self._places))}
            self._subsets = np.vstack([self._subsets, stacked])
            self._fits = np.append(self._fits, found.fits)
            self._parameters = np.append(self._parameters, found.parameters)
            self._scores = np.append(self._scores, self._scored(stacked, found))
        return np.array([self._places[key] for key, _ in keyed], np.intp)

    def _scored(self, subsets: Bools, found: Fits) -> Floats:
        scores = found.fits - self._criterion.costs(found.parameters, subsets)
        return np.where(np.isnan(scores), -np.inf, scores)

    def _affordable(self, subset: Bools) -> int:
        columns = float(self._scorer.squares.columns.widths @ subset)
        return max(int(_SECONDS / self._scorer.seconds(columns)), _FEWEST_MODELS)

    def _bound(self, order: Ints, margin: float) -> bool:
        """Score every subset that could come within the margin of the best. False if that is too many.

        A branch has some `required` terms, and may yet drop the rest of its `largest` model. None of its
        models fits better than that one, or costs less than the required terms (Furnival and Wilson 1974).
        """
        space, most = self._space, len(self._scores) + self._affordable(~self._space.nothing)
        largest, required = ~space.nothing[None], space.nothing[None]
        with counting("Bounding term", len(order)) as loop:
            for term in order:
                alive = self._promising(largest, required, margin)
                largest, required = largest[alive], required[alive]
                open_ = largest[:, term] & ~required[:, term]
                if len(self._scores) + open_.sum() > most:
                    return False
                without = largest[open_] & space.dropping(~space.nothing, term[None])
                largest, required = np.vstack([largest, without]), np.vstack([required, required[open_]])
                required[np.flatnonzero(open_)] |= space.adding(space.nothing, term[None])
                loop.advance()
        self.score(largest)
        return True

    def _promising(self, largest: Bools, required: Bools, margin: float) -> Bools:
        """A model that could not be fitted bounds nothing."""
        places = self.score(largest)
        optional = (largest & ~required) @ self._scorer.most_added
        fewest = np.fmax(self._parameters[places] - optional, np.nan_to_num(self._parameters[0]))
        highest = self._fits[places] - self._criterion.costs(fewest, required)
        return ~(highest < self._scores.max() - margin - _TIE)

    def _forward(self) -> None:
        """Add the best term in turn, until that has twice failed to pay: a second start for the climb."""
        subset, best, failures = self._space.nothing, self._scores[0], 0
        while failures < 2 and not subset.all() and subset.sum() < _LONGEST_FORWARD:
            adds = self._likeliest_additions(subset, _BREADTH_FORWARD)
            places = self.score(self._space.adding(subset, term) for term in adds[:, None])
            place = places[self._scores[places].argmax()]
            failures += not self._scores[place] > best
            subset, best = self._subsets[place], max(best, self._scores[place])

    def _likeliest_additions(self, subset: Bools, count: int) -> Ints:
        outside = np.flatnonzero(~subset)
        return outside[np.argsort(-self._scorer.gains(subset)[outside], kind="stable")[:count]]

    def climb(self) -> None:
        """Try the neighbours of the best few subsets, until those stay the best (Hans et al. 2007)."""
        beam, breadth = next(pair for most, pair in _CLIMBS.items() if self._scorer.seconds(10) < most)
        visited, spent = set[int](), 0.0
        with counting("Climbing, step", 100) as loop:
            while spent < 1:
                leading = self.found(exact=False).leading(beam).tolist()
                if (place := next((each for each in leading if each not in visited), None)) is None:
                    return
                visited.add(place)
                before, subset = len(self._scores), self._subsets[place]
                self.score(self._neighbours(subset, breadth))
                # A step that finds a new best is free, so the climb never stops on a slope.
                if self._scores[before:].max(initial=-np.inf) <= self._scores[:before].max():
                    spent += (len(self._scores) - before) / self._affordable(subset)
                loop.advance()

    def _neighbours(self, subset: Bools, breadth: int) -> list[Bools]:
        """One term more or fewer, among the likeliest, and then several at once."""
        space, inside, adds = self._space, np.flatnonzero(subset), self._likeliest_additions(subset, breadth)
        drops = inside[np.argsort(self._scorer.losses(subset)[inside], kind="stable")[: 2 * breadth]]
        runs = [count for count in (2, 3, 4, 8, 16) if count <= breadth]
        return [
            *(space.adding(subset, terms) for terms in [*adds[:, None], *(adds[:k] for k in runs)]),
            *(space.dropping(subset, terms) for terms in [*drops[:, None], *(drops[:k] for k in runs)]),
        ]
