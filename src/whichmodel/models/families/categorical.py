"""Classes with no order. Each but the first has a linear predictor: its log odds against the first."""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations_with_replacement

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.families.base import Curvatures
from whichmodel.models.families.classes import ClassFamily
from whichmodel.models.links.base import LOGIT, Link

_SAFE = 600.0  # exp() of less than this cannot overflow.


class CategoricalFamily(ClassFamily):
    distribution = "categorical"

    def __init__(self, link: Link | None = None, labels: Sequence[str] = ("1", "2", "3")) -> None:
        super().__init__(link, labels)
        self.locations = len(labels) - 1

    def takes(self, link: Link) -> bool:
        return link.name == LOGIT.name

    def linearise(self, y: Floats, *trials: Floats) -> Floats:
        return np.zeros_like(y)

    def centres(self, y: Floats) -> Floats:
        shares = self.shares(y)
        return np.log(shares[1:] / shares[0])

    def centre(self, y: Floats, offset: Floats, *trials: Floats) -> float:
        return float(self.centres(y)[0])

    def chances(self, eta: Floats, *rest: Floats) -> Floats:
        odds, total, _ = self.odds(eta, *rest)
        odds /= total
        return odds

    def odds(self, *etas: Floats) -> tuple[Floats, Floats, Floats | float]:
        """Of each class and of all, over exp of the last value."""
        top = (
            reduce(np.maximum, etas, np.zeros(()))
            if max(each.max(initial=0) for each in etas) > _SAFE
            else 0.0
        )
        odds = np.empty((1 + len(etas), *np.broadcast_shapes(*(each.shape for each in etas))))
        odds[0] = np.exp(-top)
        for own, eta in zip(odds[1:], etas, strict=True):
            np.exp(eta - top if np.ndim(top) else eta, out=own)
        return odds, odds.sum(0), top

    def log_density(self, y: Floats, eta: Floats, *rest: Floats) -> Floats:
        _, total, top = self.odds(eta, *rest)
        found = -top - np.log(total)
        for k, own in enumerate((eta, *rest), 1):
            found += own * self.counts(y, k)
        return found

    def counts(self, y: Floats, k: int) -> Floats:
        """How much of each row is in this class."""
        return (y == k).astype(float)

    def gradient(self, y: Floats, eta: Floats, *rest: Floats) -> tuple[Floats, ...]:
        return tuple(self.counts(y, k) - chance for k, chance in enumerate(self.chances(eta, *rest)) if k)

    def curvatures(self, y: Floats, eta: Floats, *rest: Floats) -> Curvatures:
        chances = self.chances(eta, *rest)[1:]
        against = -chances
        return {
            (i, j): chances[i] * (1 + against[j] if i == j else against[j])
            for i, j in combinations_with_replacement(range(len(chances)), 2)
        }

    def information(self, eta: Floats, *rest: Floats) -> Floats:
        """The mean over the classes, so that it does not depend on which is first."""
        chances = self.chances(eta, *rest)
        return np.maximum((chances * (1 - chances)).mean(0), 1e-300)
