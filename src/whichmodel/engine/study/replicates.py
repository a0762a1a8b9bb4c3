"""One simulated sample: what each criterion chooses from it, and how well each candidate then predicts."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.core.errors import InputError
from whichmodel.core.facets import Candidate
from whichmodel.core.folds import Folds, Split
from whichmodel.core.quantities import LOG_SCORE, Quantity
from whichmodel.core.record import Record
from whichmodel.core.target import Target
from whichmodel.engine.binding import bind
from whichmodel.engine.choosing import NO_EVENTS, Choices, Chooser, explained
from whichmodel.engine.holdout import Holdout
from whichmodel.engine.problem import Problem
from whichmodel.engine.rows import common_rows
from whichmodel.engine.run import run
from whichmodel.formulas.formula import parse
from whichmodel.models.model import Model
from whichmodel.tables.read import as_table

Simulate = Callable[[int, np.random.Generator], Any]

# Models differ by less as n grows, so telling the best one takes fresh rows in proportion.
_FRESH_SAMPLES, _FRESH_ROWS = 20, (3000, 200_000)


@dataclass(frozen=True)
class Trial:
    """`checksum` is of the sample's response, and `event_code` the status that was read as its event."""

    choices: Choices
    checksum: int = 0
    event_code: int = 0


@dataclass(frozen=True)
class Truth:
    """Each candidate's score on fresh rows, higher being better: elpd on n rows, or minus an error."""

    scores: dict[str, float] = field(default_factory=dict)
    unit: str = ""
    checksum: int | None = None
    failure: str = ""


@dataclass(frozen=True, eq=False)
class StudyPlan:
    """Samples are numbered through the sizes first, so that early ones show a fault at any size."""

    candidates: Mapping[str, Candidate]
    simulate: Simulate
    chooser: Chooser
    sizes: Sequence[int]
    replicates: int
    cv: int | None
    seed: int
    group: str | None = None
    time: str | None = None

    @property
    def has_units(self) -> bool:
        """Whether rows come in groups or times, which another sample does not share."""
        grouped = any(
            isinstance(each, Model) and parse(each.formula).has_groups for each in self.candidates.values()
        )
        return grouped or self.group is not None or self.time is not None

    @property
    def held_out(self) -> str:
        """What the folds leave out, where that is not single rows."""
        if self.group:
            return f"whole groups of {self.group}"
        return f"later values of {self.time}" if self.time else ""

    def __len__(self) -> int:
        return len(self.sizes) * self.replicates

    def trial(self, index: int) -> Trial:
        n, rng, seed = self.start(index)
        try:
            record = self.chooser.solve(problem := self.problem(self.draw(n, rng), seed))
            return Trial(self.chooser.choose(record), _checksum(record.target), self._event_code(problem))
        except Exception as error:  # The user's function or estimator may raise anything.
            return Trial(Choices(failure=explained(error)))

    def truth(self, index: int) -> Truth:
        try:
            score = self._truth_on_new_units if self.has_units else self._truth_on_new_rows
            return score(*self.start(index))
        except Exception as error:
            return Truth(failure=explained(error))

    def problem(self, sample: pd.DataFrame, seed: int) -> Problem:
        rows = common_rows(self.candidates, sample, cv=self.cv, group=self.group, time=self.time)
        return Problem(rows.candidates, rows.table, rows.holdout, seed)

    def start(self, index: int) -> tuple[int, np.random.Generator, int]:
        """The size, the sample's own random numbers, and a seed for its folds and fits."""
        replicate, position = divmod(index, len(self.sizes))
        rng = np.random.default_rng([self.seed, self.sizes[position], replicate])
        return self.sizes[position], rng, int(rng.integers(2**32))

    def draw(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        table = as_table(self.simulate(n, rng))
        if len(table) != n:
            raise InputError(f"simulate was asked for {n:,} rows, and gave {len(table):,}.")
        return table

    def _truth_on_new_rows(self, n: int, rng: np.random.Generator, seed: int) -> Truth:
        """Fit the sample, and score more like it."""
        wanted = int(np.clip(_FRESH_SAMPLES * n, *_FRESH_ROWS))
        samples = [self.draw(n, rng) for _ in range(1 + -(-wanted // n))]
        table = common_rows(self.candidates, _stacked(samples)).table
        assert table is not None
        trained = int((table.index < n).sum())
        record = self._held_out(Problem(self.candidates, table, _FreshRows(trained), seed))
        return _truth(record, self.chooser.measure(record.target), trained, _checksum(record.target, trained))

    def _truth_on_new_units(self, n: int, rng: np.random.Generator, seed: int) -> Truth:
        """Another sample shares neither this one's groups nor its future, so its own folds score it."""
        self.draw(n, rng)
        record = self._held_out(self.problem(self.draw(n, rng), seed))
        return _truth(record, self.chooser.measure(record.target), len(record.target), None)

    def _held_out(self, problem: Problem) -> Record:
        built_in = all(isinstance(candidate, Model) for candidate in self.candidates.values())
        bound = bind(problem)
        return run(bound, [LOG_SCORE] if built_in else [LOG_SCORE, self.chooser.measure(bound.target)])

    def _event_code(self, problem: Problem) -> int:
        formulas = (parse(each.formula) for each in self.candidates.values() if isinstance(each, Model))
        censored = next((formula for formula in formulas if formula.is_censored), None)
        return 0 if censored is None or problem.table is None else censored.event_code(problem.table)


def read_alike(trials: Sequence[Trial], event_code: int) -> list[Trial]:
    """A status that is 1 throughout looks like events. Only other samples can show that the event is 2."""
    if max(event_code, *(trial.event_code for trial in trials)) < 2:
        return list(trials)
    return [Trial(Choices(failure=NO_EVENTS)) if trial.event_code == 1 else trial for trial in trials]


def _stacked(samples: Sequence[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(samples, ignore_index=True)
    for name, dtype in samples[0].dtypes.items():
        if getattr(dtype, "ordered", False) and not getattr(table.dtypes[name], "ordered", False):
            raise InputError(
                f"The samples differ in the categories of {name}, which loses their order. "
                "List them all in every sample, as in pd.Categorical(values, categories, ordered=True)."
            )
    return table


def _truth(record: Record, error: Quantity, rows: int, checksum: int | None) -> Truth:
    basis = error if record.lacking(LOG_SCORE) else LOG_SCORE
    scale = -1 if basis.is_error else rows / sum(len(split.test) for split in record.folds.splits)
    scores = {name: scale * model.values[basis.key] for name, model in record.models.items()}
    return Truth(scores, basis.key.removeprefix("cv_") if basis.is_error else "elpd", checksum)


class _FreshRows(Holdout):
    """`cv` rows train, and all after them test."""

    def folds(self, target: Target, table: pd.DataFrame | None, seed: int) -> Folds:
        return Folds([Split(np.arange(self.cv, len(target)), len(target))], "given", "fresh rows")


def _checksum(target: Target, rows: int | None = None) -> int:
    assert target.values is not None
    # The number that stands for a class depends on which other classes there are.
    values = pd.factorize(target.values[:rows])[0] if target.discrete else target.values[:rows]
    return zlib.crc32(np.ascontiguousarray(values, float).data)
