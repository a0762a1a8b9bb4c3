"""Where the rows of a model that was fitted elsewhere came from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from whichmodel.core.alignment import places_of
from whichmodel.core.arrays import Ints
from whichmodel.core.facets import LACKS_A_VALUE


@dataclass(frozen=True, eq=False)
class Origin:
    """Of the rows that it was `given`, it `used` these positions. The rest had a missing value.

    Where not `labelled`, the labels are mere positions. A library may have `forgotten` those of the rest.
    """

    given: pd.Index
    used: Ints
    labelled: bool = True
    forgotten: bool = False

    @classmethod
    def whole(cls, labels: pd.Index) -> Self:
        return cls(labels, np.arange(len(labels)))

    def missing_among(self, rows: pd.Index) -> pd.Index:
        return rows[rows.isin(self._beside(rows).given.delete(self.used))]

    def places(self, table: pd.DataFrame, response: pd.DataFrame) -> Ints | None:
        """As `BringsRows.places`. Where labels and positions both could match, its `response` decides."""
        own = np.full(len(self.given) + 1, LACKS_A_VALUE)
        own[self.used], own[-1] = np.arange(len(self.used)), -1
        ways = [own[way] for way in places_of(table.index, self._beside(table.index).given, self.labelled)]
        places = max(ways, key=lambda way: _agreements(table, response, way), default=None)
        if places is not None and len(absent := np.flatnonzero(places == -1)):
            # They may have been dropped before the library saw them.
            places[absent[table.take(absent).isna().any(axis=1)]] = LACKS_A_VALUE
        return places

    def _beside(self, rows: pd.Index) -> Self:
        """With any forgotten labels taken from rows that are otherwise the same."""
        same = (
            self.forgotten and len(rows) == len(self.given) and rows[self.used].equals(self.given[self.used])
        )
        return replace(self, given=rows) if same else self


def _agreements(table: pd.DataFrame, response: pd.DataFrame, places: Ints) -> int:
    found = np.flatnonzero(places >= 0)
    shared = response.columns.intersection(table.columns[~table.columns.duplicated(keep=False)])
    theirs, own = table[shared].to_numpy()[found], response[shared].to_numpy()[places[found]]
    return int(pd.DataFrame(theirs).eq(pd.DataFrame(own)).sum().sum())
