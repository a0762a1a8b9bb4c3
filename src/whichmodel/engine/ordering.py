"""How a binary model orders held-out rows, when no one fit scored them all.

Each fold has its own intercept, which is lower where the fold took more events out of the training rows.
Pooling the folds' probabilities would rank those intercepts, and backwards.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations

import numpy as np

from whichmodel.core.arrays import Bools, Floats, Ints
from whichmodel.core.errors import InputError
from whichmodel.core.folds import Folds, Refit, Split
from whichmodel.engine.binding import Bound
from whichmodel.engine.run import in_own_order
from whichmodel.metrics.predictions import Order
from whichmodel.metrics.ranking import rows_below

_REFERENCE_ROWS = 2000
_MOST_BLOCKS = 10
# With fewer in a fold, too many of its pairs of rows come from one group.
_FEWEST_GROUPS = 5


def held_out_order(bound: Bound, name: str, tested: Bools) -> Order:
    """A row's place is among its own fit's scores of one set of rows, which every fit scores."""
    folds, positive = bound.folds, np.asarray(bound.target.values) == 1
    count = len(positive)

    def predict(splits: Sequence[Split]) -> list[Floats]:
        refits = bound.fits[name].refits
        assert refits is not None
        means = np.concatenate(
            [each.mean() for each in refits.predict(in_own_order(splits, bound.orders.get(name)))]
        )
        return np.split(means, np.cumsum([len(split.test) for split in splits[:-1]]))

    reference = np.unique(np.linspace(0, count - 1, _REFERENCE_ROWS).astype(int))
    widened = [Refit(np.append(split.test, reference), count, split.left_out) for split in folds.splits]
    places, times, contests = np.zeros(count), np.zeros(count), []
    for split, scores in zip(folds.splits, predict(widened), strict=True):
        own, of_reference = np.split(scores, [len(split.test)])
        places[split.test] += rows_below(own, of_reference)
        times[split.test] += 1
        contests.append((own[positive[split.test]], own[~positive[split.test]]))

    if len(blocks := _blocks_to_pair(folds, positive)) > 2:
        pairs = list(combinations(blocks, 2))
        with suppress(InputError):  # Too little is left to train on, so the folds must do.
            scored = predict([Split(np.concatenate(pair), count) for pair in pairs])
            contests = [
                each
                for pair, both in zip(pairs, scored, strict=True)
                for each in _across(pair, both, positive)
            ]
    return Order(places[tested] / times[tested], contests)


def _across(pair: tuple[Ints, Ints], scores: Floats, positive: Bools) -> Iterator[tuple[Floats, Floats]]:
    """The positive rows of each block against the negative rows of the other."""
    (first, second), (of_first, of_second) = pair, np.split(scores, [len(pair[0])])
    yield of_first[positive[first]], of_second[~positive[second]]
    yield of_second[positive[second]], of_first[~positive[first]]


def _blocks_to_pair(folds: Folds, positive: Bools) -> list[Ints]:
    """Whole folds, to leave out two at a time (Airola et al. 2011). Empty if ranking within folds will do."""
    tests: list[Ints] = []
    seen = np.zeros(len(positive), bool)
    for split in folds.splits:  # The first of any repeats.
        if len(split.left_out) > len(split.test) or seen[split.test].any():
            break
        tests.append(split.test)
        seen[split.test] = True

    def is_too_small(rows: Ints) -> bool:
        few_groups = folds.units is not None and len(np.unique(folds.units[rows])) < _FEWEST_GROUPS
        return few_groups or positive[rows].mean() in (0, 1)

    if not (seen.all() and any(map(is_too_small, tests))):
        return []
    tests.sort(key=lambda rows: positive[rows].mean())  # Dealt out in this order, the blocks get even shares.
    return [np.concatenate(tests[start::_MOST_BLOCKS]) for start in range(min(len(tests), _MOST_BLOCKS))]
