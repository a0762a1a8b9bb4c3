"""Which candidate each criterion chooses from one sample, for the workflows that ask many times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.core.errors import InputError
from whichmodel.core.facets import Candidate
from whichmodel.core.quantities import BASES, LOG_SCORE, LOO, SIZE, SQUARED_ERROR
from whichmodel.core.record import Record
from whichmodel.core.wording import first_line, listed, suggestion
from whichmodel.decide.decision import first_best
from whichmodel.decide.scoreboard import Scoreboard
from whichmodel.engine.binding import Bound, bind
from whichmodel.engine.own_rows import differ_in_priors, without_own_rows
from whichmodel.engine.problem import Problem
from whichmodel.engine.run import run
from whichmodel.models.model import Model

KNOWN = (*BASES, "verdict")
DEFAULT = ("cv", "aic", "bic", "loo", "verdict")


@dataclass
class Choices:
    """`picks` lacks a criterion that scored no candidate, and all of them if there is a `failure`.

    `unscored` pairs a criterion with a candidate that it could not score this time. `lacking` names the
    candidates that it can never score. `doubted` are the bases on which some score failed its diagnostics.
    `known_groups` are the factors that candidates have effects for, where single rows were held out.
    """

    picks: dict[str, str] = field(default_factory=dict)
    contenders: tuple[str, ...] = ()
    sizes: dict[str, float] = field(default_factory=dict)
    unscored: list[tuple[str, str]] = field(default_factory=list)
    lacking: dict[str, list[str]] = field(default_factory=dict)
    doubted: set[str] = field(default_factory=set)
    failure: str = ""
    known_groups: tuple[str, ...] = ()


class Chooser:
    """`criteria` of None stands for those of `DEFAULT` that every candidate has. `cv` is what "cv" scores."""

    def __init__(self, candidates: Mapping[str, Candidate], criteria: Any) -> None:
        self.asked = criteria is not None
        self.criteria = _checked(criteria) if self.asked else DEFAULT
        models = [without_own_rows(candidate) for candidate in candidates.values()]
        self._built_in = all(isinstance(model, Model) for model in models)
        self.cv = LOG_SCORE if self._built_in and _needs_log_score(models) else SQUARED_ERROR
        self._bases = {
            name: self.cv if name == "cv" else BASES[name] for name in self.criteria if name != "verdict"
        }

    def solve(self, problem: Problem) -> Record:
        return self.score(bind(problem))

    def score(self, bound: Bound) -> Record:
        """By the routes that the criteria need and no others."""
        if bound.target.classes:
            raise InputError(
                f"{bound.target.response} has three or more classes, which only wm.compare takes. "
                'For one class against the rest, write the response as I(y == "a").'
            )
        wanted = [SIZE, *self._bases.values()]
        if "verdict" in self.criteria:
            by_row = bound.folds.predicts == "row"
            wanted += [LOO] * by_row
            if not (by_row and self._built_in):
                wanted += [LOG_SCORE] if self._built_in else [LOG_SCORE, SQUARED_ERROR]
        return run(bound, list(dict.fromkeys(wanted)))

    def choose(self, record: Record) -> Choices:
        choices, used = Choices(sizes=record.column(SIZE.key)), list(self._bases.values())
        if record.folds.predicts == "row":
            choices.known_groups = max((model.factors for model in record.models.values()), key=len)
        for criterion, basis in self._bases.items():
            if lacking := record.lacking(basis):
                choices.lacking[criterion] = lacking
                continue
            scores = record.column(basis.key)
            choices.unscored += [(criterion, name) for name in record.names if name not in scores]
            if scores:
                choices.picks[criterion] = list(scores)[
                    first_best(basis.factor * np.array(list(scores.values())))
                ]
        if "verdict" in self.criteria:
            board = Scoreboard(record)
            decision, used = board.decision, [*used, board.basis]
            if decision.recommended is not None:
                choices.picks["verdict"], choices.contenders = decision.recommended, decision.contenders
            choices.unscored += [("verdict", name) for name in record.names if name not in decision.behind]
        choices.doubted = {
            q.ranks.name for q in used if any(q.key in m.doubts for m in record.models.values())
        }
        return choices

    def require_common(self, choices: Choices) -> None:
        """A criterion that was asked for must be one that every candidate has."""
        for criterion, names in choices.lacking.items() if self.asked else ():
            raise InputError(
                f"{criterion} cannot score {listed(names)} on new samples. Leave that criterion out, "
                "or that candidate."
            )


def refuse_fixed(names: Sequence[str]) -> None:
    if names:
        raise InputError(
            f"Every model is fitted again to other rows here, and {listed(names)} cannot be refitted. "
            "Write it as a formula or an Estimator, or leave it out."
        )


def explained(error: Exception) -> str:
    """Why one sample failed, in a line."""
    return str(error) if isinstance(error, InputError) else first_line(error)


def _checked(criteria: Any) -> tuple[str, ...]:
    given = criteria if pd.api.types.is_list_like(criteria) else [criteria]
    names = tuple(dict.fromkeys(str(name).strip().lower() for name in given))
    if not names:
        raise InputError(f"Name at least one criterion: {listed(KNOWN, most=10, last='or')}.")
    for name in names:
        if name not in KNOWN:
            raise InputError(f"There is no criterion {name!r}. {suggestion(name, KNOWN)}")
    return names


def _needs_log_score(models: Sequence[Any]) -> bool:
    """Squared error judges the mean alone, and is blind to the spread that families and priors differ in."""
    by_default = ("normal", "bernoulli", "binomial")
    families = {None if model.family in by_default else model.family for model in models}
    responses = {"".join(model.formula.partition("~")[0].lower().split()) for model in models}
    maybe_no_mean = "student" in families and any(c in response for response in responses for c in "(*/")
    return maybe_no_mean or max(len(families), len(responses)) > 1 or differ_in_priors(models)
