"""Which candidate each criterion chooses from one sample, for the workflows that ask many times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.adapters.refitted import Refitted
from whichmodel.core.errors import InputError
from whichmodel.core.fits import Candidate
from whichmodel.core.wording import listed, suggestion
from whichmodel.criteria.holdout import Holdout
from whichmodel.decide.decision import first_best
from whichmodel.regression.model import Model
from whichmodel.workflows.evaluation import Evaluation, evaluate
from whichmodel.workflows.scoreboard import Scoreboard


@dataclass(frozen=True)
class Rule:
    """Take the candidate with the highest `sign` × `column`, which the entry `route` of CRITERIA fills."""

    route: str
    column: str
    sign: int


SQUARED_ERROR = Rule("squared_error", "cv_mse", -1)
LOG_SCORE = Rule("log_score", "elpd_cv", 1)
_RULES = {
    "aic": Rule("information", "aic", -1),
    "bic": Rule("information", "bic", -1),
    "loo": Rule("loo", "elpd_loo", 1),
    "waic": Rule("loo", "elpd_waic", 1),
    "evidence": Rule("evidence", "log_evidence", 1),
}
KNOWN = ("cv", *_RULES, "verdict")
DEFAULT = ("cv", "aic", "bic", "loo", "verdict")


@dataclass
class Choices:
    """`picks` lacks a criterion that scored no candidate, and all of them if there is a `failure`.

    `unscored` pairs a criterion with a candidate that it could not score this time. `lacking` names the
    candidates that it can never score. `doubted` are the bases on which some score failed its diagnostics.
    """

    picks: dict[str, str] = field(default_factory=dict)
    contenders: tuple[str, ...] = ()
    sizes: dict[str, float] = field(default_factory=dict)
    unscored: list[tuple[str, str]] = field(default_factory=list)
    lacking: dict[str, list[str]] = field(default_factory=dict)
    doubted: set[str] = field(default_factory=set)
    failure: str = ""


class Chooser:
    """`criteria` of None stands for those of `DEFAULT` that every candidate has."""

    def __init__(self, candidates: Mapping[str, Candidate], criteria: Any) -> None:
        self.asked = criteria is not None
        self.criteria = _checked(criteria) if self.asked else DEFAULT
        candidates = {name: as_formula(candidate) for name, candidate in candidates.items()}
        self._built_in = all(isinstance(candidate, Model) for candidate in candidates.values())
        self.cv = LOG_SCORE if self._built_in and _needs_log_score(candidates) else SQUARED_ERROR
        self._rules = {name: _RULES.get(name, self.cv) for name in self.criteria if name != "verdict"}

    def evaluate(
        self,
        candidates: Mapping[str, Candidate],
        table: pd.DataFrame | None,
        holdout: Holdout,
        seed: int,
    ) -> Evaluation:
        """By the routes that the criteria need and no others."""
        routes = ["information", *(rule.route for rule in self._rules.values())]
        if "verdict" in self.criteria:
            by_row = holdout.group is None and holdout.time is None
            routes += ["loo"] * by_row
            if not (by_row and self._built_in):
                routes += ["log_score"] if self._built_in else ["log_score", "squared_error"]
        return evaluate(candidates, table, holdout, list(dict.fromkeys(routes)), seed)

    def choose(self, evaluation: Evaluation) -> Choices:
        values = {name: assessment.values for name, assessment in evaluation.assessments.items()}
        choices = Choices(sizes={name: row["n_params"] for name, row in values.items() if "n_params" in row})
        choices.doubted = {basis for found in evaluation.assessments.values() for basis in found.doubts}
        for criterion, rule in self._rules.items():
            if lacking := [name for name, row in values.items() if rule.column not in row]:
                choices.lacking[criterion] = lacking
                continue
            scores = {
                n: rule.sign * row[rule.column] for n, row in values.items() if not isnan(row[rule.column])
            }
            choices.unscored += [(criterion, name) for name in evaluation.candidates if name not in scores]
            if scores:
                choices.picks[criterion] = list(scores)[first_best(np.array(list(scores.values())))]
        if "verdict" in self.criteria:
            decision = Scoreboard(evaluation).decision
            if decision.recommended is not None:
                choices.picks["verdict"], choices.contenders = decision.recommended, decision.contenders
            choices.unscored += [("verdict", n) for n in evaluation.candidates if n not in decision.behind]
        return choices

    def require_common(self, choices: Choices) -> None:
        """A criterion that was asked for must be one that every candidate has."""
        for criterion, names in choices.lacking.items() if self.asked else ():
            raise InputError(
                f"{criterion} cannot score {listed(names)} on new samples. Leave that criterion out, "
                "or that candidate."
            )


def as_formula(candidate: Candidate) -> Candidate:
    """Another library's regression as one of ours, free of the rows that it came with."""
    return Model(candidate.formula, candidate.family) if isinstance(candidate, Refitted) else candidate


def refuse_fixed(names: Sequence[str]) -> None:
    if names:
        raise InputError(
            f"Every model is fitted again to other rows here, and {listed(names)} cannot be refitted. "
            "Write it as a formula or an Estimator, or leave it out."
        )


def check_count(name: str, value: Any, least: int, most: int) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}.")


def explained(error: Exception) -> str:
    """Why one sample failed, in a line."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _checked(criteria: Any) -> tuple[str, ...]:
    given = criteria if pd.api.types.is_list_like(criteria) else [criteria]
    names = tuple(dict.fromkeys(str(name).strip().lower() for name in given))
    if not names:
        raise InputError(f"Name at least one criterion: {listed(KNOWN, last='or')}.")
    for name in names:
        if name not in KNOWN:
            raise InputError(f"There is no criterion {name!r}. {suggestion(name, KNOWN)}")
    return names


def _needs_log_score(models: Mapping[str, Any]) -> bool:
    """Squared error judges the maximum-likelihood mean alone, so it is blind to families and priors."""
    by_default = ("normal", "bernoulli", "binomial")
    families = {None if model.family in by_default else model.family for model in models.values()}
    responses = {"".join(model.formula.partition("~")[0].lower().split()) for model in models.values()}
    priors = {frozenset(model.distributions.items()) for model in models.values()}
    maybe_no_mean = "student" in families and any(c in response for response in responses for c in "(*/")
    return maybe_no_mean or max(len(families), len(responses), len(priors)) > 1
