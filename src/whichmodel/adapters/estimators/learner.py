"""Fit a fresh copy of an estimator to some rows, in the first coding that it takes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.adapters.estimators import anatomy
from whichmodel.adapters.estimators.features import Features
from whichmodel.adapters.estimators.outcome import Outcome
from whichmodel.adapters.estimators.recoding import Coding, Recoder, codings
from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import FitError, InputError
from whichmodel.core.folds import Split
from whichmodel.core.wording import first_line
from whichmodel.formulas.transform import Transform

_INNER_FOLDS = 5
# An error like this says only that another coding is needed.
_OF_CODING = re.compile(r"convert|dtype|categor|encode|feature.name|classes|domain", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Trained:
    """`labels` are the classes as the `model` knows them, in the outcome's order."""

    model: Any
    recoder: Recoder
    transform: Transform | None
    labels: pd.Index | None

    def points(self, x: Any) -> Floats:
        """On the scale that was fitted."""
        with _failing():
            values = np.asarray(self.model.predict(self.recoder(x)), np.float64)
            return values.reshape(len(values))

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.model, "predict_proba")

    def chances(self, x: Any) -> Floats:
        """Rows × labels. With no probabilities, the predicted class has 1."""
        assert self.labels is not None
        with _failing():
            if not self.has_probabilities:
                predicted = np.ravel(self.model.predict(self.recoder(x)))
                return np.eye(len(self.labels))[self.labels.get_indexer(predicted)]
            given = np.asarray(self.model.predict_proba(self.recoder(x)), np.float64)
            given = np.column_stack([1 - given, given]) if given.ndim == 1 else given
            # The training rows may have lacked a class.
            known = self.labels.get_indexer(getattr(self.model, "classes_", self.labels.sort_values()))
            chances = np.zeros((len(given), len(self.labels)))
            chances[:, known] = given
            return chances


@dataclass(eq=False, repr=False)
class Learner:
    """`units` are the rows' groups, or their times if `ordered`. `settled` holds the coding that worked.

    One that `mistakes_categories` for amounts is given indicators first.
    """

    estimator: Any
    features: Features
    outcome: Outcome
    seed: int
    units: Ints | None = None
    ordered: bool = False
    mistakes_categories: bool = False
    settled: list[Coding] = field(default_factory=list)

    def train(self, x: Any, rows: Ints) -> Trained:
        """`x` are the features of these rows."""
        failures = []
        for coding in self.settled or self._codings:
            try:
                with _failing():
                    trained = self._fitted(coding, x, rows)
            except FitError as failure:
                failures.append(failure)
            else:
                self.settled = [coding]
                return trained
        raise next((each for each in failures if not _OF_CODING.search(str(each))), failures[-1])

    def residuals(self, rows: Ints, transform: Transform | None) -> Floats:
        """Held out within these rows. Training residuals are too small, and 0 for a tree."""
        found = []
        for split in self._inner_splits(rows):
            train, test = self.features.of(split)
            trained = self.train(train, split.train)
            predicted, observed = trained.points(test), self.outcome.values[split.test]
            if transform is not None and trained.transform is not None:
                observed = transform.forward(observed)
                if trained.transform != transform:  # It has another centre or scale.
                    predicted = transform.forward(trained.transform.inverse(predicted))
            found.append(observed - predicted)
        return np.sort(np.concatenate(found))

    @cached_property
    def _codings(self) -> list[Coding]:
        return codings(self.features.whole, self.mistakes_categories, self.outcome.may_be_numbered)

    @cached_property
    def _needs_groups(self) -> bool:
        return bool(anatomy.with_group_splitters(self.estimator))

    def _fitted(self, coding: Coding, x: Any, rows: Ints) -> Trained:
        outcome, recoder, model = self.outcome, Recoder(coding, x), anatomy.fresh(self.estimator, self.seed)
        x, transform, labels = recoder(x), outcome.transform(rows), outcome.labels
        if labels is None:
            y = outcome.values[rows] if transform is None else transform.forward(outcome.values[rows])
        else:
            labels = _numbered(labels, outcome.codes[rows]) if coding.numbered else labels
            y = labels.to_numpy()[outcome.codes[rows]]
        # Splits reach a splitter in any part, where the argument `groups` reaches only some.
        for part in anatomy.with_group_splitters(model) if self._needs_groups else ():
            if self.units is None:
                raise FitError(f"its {type(part.cv).__name__} needs groups. Pass group to wm.compare.")
            part.cv = list(part.cv.split(x, y, self.units[rows]))
        model.fit(x, y)
        anatomy.require_tuned(model)
        return Trained(model, recoder, transform, labels)

    def _inner_splits(self, rows: Ints) -> Iterator[Split]:
        """Like the outer ones, they keep groups whole and never train on the future."""
        count = len(self.outcome.values)
        units = np.unique(rows if self.units is None else self.units[rows], return_inverse=True)[1]
        if not (last := int(units.max())):
            raise FitError("its residuals need two or more groups or times to train on.")
        if self.ordered:  # The first half only trains.
            blocks = np.ceil((2 * np.arange(last + 1) / last - 1) * _INNER_FOLDS).astype(int) - 1
        else:
            blocks = np.random.default_rng([self.seed, *b"inner"]).permutation(last + 1) % _INNER_FOLDS
        block_of = np.full(count, _INNER_FOLDS)
        block_of[rows] = blocks[units]
        for block in np.unique(blocks[blocks >= 0]):
            unused = block_of > block if self.ordered else block_of == _INNER_FOLDS
            yield Split(np.flatnonzero(block_of == block), count, np.flatnonzero(unused))


def _numbered(labels: pd.Index, codes: Ints) -> pd.Index:
    """From 0 with no gap, so the classes that these rows lack come last."""
    absent = np.bincount(codes, minlength=len(labels)) == 0
    return pd.Index(np.argsort(np.argsort(absent, kind="stable")))


@contextmanager
def _failing() -> Iterator[None]:
    """Whatever the user's code raises costs only that candidate."""
    try:
        yield
    except FitError:
        raise
    except InputError as error:
        raise FitError(str(error)) from error
    except Exception as error:
        raise FitError(first_line(error)) from error
