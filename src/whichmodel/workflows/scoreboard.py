"""From an evaluation to a decision: the basis that every candidate has, and its scores as plain numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isnan, log, nan

import numpy as np

from whichmodel.core.arrays import Bools, Floats
from whichmodel.core.errors import InputError
from whichmodel.core.wording import listed
from whichmodel.decide.decision import Decision, Traits, first_best
from whichmodel.decide.evidence import decide_by_evidence
from whichmodel.decide.prediction import decide
from whichmodel.decide.units import Units
from whichmodel.regression.fit import RegressionFit
from whichmodel.workflows.evaluation import Evaluation

PREDICTIVE_BASES = ("loo", "cv", "cv_mse")
EVIDENCE_BASES = ("evidence", "bic")
COLUMNS = {"loo": "elpd_loo", "cv": "elpd_cv", "cv_mse": "cv_mse", "evidence": "log_evidence", "bic": "bic"}


@dataclass(frozen=True, eq=False)
class Scoreboard:
    """`asked` is a basis that the user chose. Only an `averaged` decision has weights."""

    evaluation: Evaluation
    goal: str = "predict"
    odds: Mapping[str, float] = field(default_factory=dict)
    asked: str | None = None
    averaged: bool = False

    @cached_property
    def basis(self) -> str:
        """What the goal is ranked on."""
        if self.goal == "identify":
            return self._evidence_basis()
        if self.predictive_basis is None:
            raise InputError(self._no_common_basis())
        return self.predictive_basis

    @cached_property
    def decision(self) -> Decision:
        if self.basis in PREDICTIVE_BASES:
            assert self.by_prediction is not None
            return self.by_prediction
        if self.basis == "bic":
            evidence = {name: (-value / 2, 0.0) for name, value in self.column("bic").items()}
        else:
            errors = self.column("log_evidence_se")
            evidence = {name: (v, errors.get(name, nan)) for name, v in self.column("log_evidence").items()}
        return decide_by_evidence(evidence, self.traits(self.basis), self.odds)

    @cached_property
    def predictive_basis(self) -> str | None:
        bases = PREDICTIVE_BASES[self.evaluation.folds.predicts != "row" :]
        for basis in [self.asked] if self.asked in PREDICTIVE_BASES else bases:
            if not self.lacking(basis) and self.pointwise(basis):
                return basis
        return None

    @cached_property
    def by_prediction(self) -> Decision | None:
        if (basis := self.predictive_basis) is None:
            return None
        return self._decide(self.pointwise(basis), self.traits(basis), self.averaged)

    def without_rows(self, dropped: Bools) -> Decision:
        """The decision if these rows, the only ones whose scores are in doubt, were not there."""
        scores = {name: np.where(dropped, nan, rows) for name, rows in self.pointwise(self.basis).items()}
        traits = {name: replace(own, reliable=True) for name, own in self.traits(self.basis).items()}
        return self._decide(scores, traits, averaged=False)

    def _decide(self, scores: dict[str, Floats], traits: dict[str, Traits], averaged: bool) -> Decision:
        units = Units.of(self.evaluation.folds)
        if self.predictive_basis == "cv_mse":
            return decide({name: -errors for name, errors in scores.items()}, traits, units, "squared")
        return decide(scores, traits, units, "log", averaged)

    def traits(self, basis: str) -> dict[str, Traits]:
        traits = {}
        for name, found in self.evaluation.assessments.items():
            fit, count = self.evaluation.fits[name], found.values.get("n_params", nan)
            built_in = isinstance(fit, RegressionFit)
            stated = built_in and bool(fit.stated.coefficients or fit.stated.extras)
            # A prior, or a posterior from elsewhere, leaves the count of parameters too high or unknown.
            size = np.fmin(count, found.values.get("p_loo", nan)) if stated or isnan(count) else count
            # Unlike LOO, folds are scored without draws, so two spellings get the very same numbers.
            exact = found.scores.get("cv") if built_in and basis != "cv_mse" else None
            traits[name] = Traits(
                float(size),
                reliable=basis not in found.doubts,
                stated_prior=stated,
                length=len("".join(fit.formula.text.split())) if built_in else np.iinfo(int).max,
                fingerprint=None if exact is None else exact.values,
            )
        return traits

    def column(self, key: str) -> dict[str, float]:
        """The defined values of one column."""
        values = {name: found.values.get(key, nan) for name, found in self.evaluation.assessments.items()}
        return {name: value for name, value in values.items() if not isnan(value)}

    def lacking(self, basis: str) -> list[str]:
        """Models that cannot have this basis at all, unlike those for which it happens to be undefined."""
        assessments = self.evaluation.assessments
        return [name for name, found in assessments.items() if COLUMNS[basis] not in found.values]

    def pointwise(self, basis: str) -> dict[str, Floats]:
        assessments = self.evaluation.assessments
        return {
            name: found.scores[basis].values for name, found in assessments.items() if basis in found.scores
        }

    def winners_by_width(self) -> dict[float, str | None]:
        """The most probable model at each width of the priors, or None where an evidence is not known."""
        names = [name for name in self.decision.behind if name not in self.decision.twins]
        by_width = [self.evaluation.assessments[name].evidence_by_width for name in names]
        log_odds, winners = np.array([log(self.odds.get(name, 1)) for name in names]), {}
        for width in sorted({width for known in by_width for width in known}):
            posterior = log_odds + [known.get(width, nan) for known in by_width]
            winners[width] = None if np.isnan(posterior).any() else names[first_best(posterior)]
        return winners

    def _evidence_basis(self) -> str:
        evidence = self.column("log_evidence")
        missing = [name for name in self.evaluation.assessments if name not in evidence]
        if not missing and self.asked != "bic":
            return "evidence"
        if self.asked != "evidence" and not self.lacking("bic") and self.column("bic"):
            return "bic"
        causes = [f"{listed(missing)} has no evidence"] * bool(missing)
        causes += [f"{listed(self.lacking('bic'))} has no BIC"] * bool(self.lacking("bic"))
        raise InputError(
            "Identifying a model takes evidence or BIC from every candidate, "
            f"but {listed(causes) or 'none has it'}. "
            "Pass a PyMC or Bambi model with its draws, leave that candidate out, or use the goal predict."
        )

    def _no_common_basis(self) -> str:
        folds = self.evaluation.folds
        fixed, unsampled = listed(self.lacking("cv_mse")), listed(self.lacking("loo"))
        if self.asked:
            return (
                f"Cannot rank on {self.asked}: {listed(self.lacking(self.asked)) or 'no candidate'} lacks "
                "it. Choose another basis."
            )
        if not fixed:
            return "No candidate has a held-out score on these folds. Use more folds, or simpler models."
        if folds.predicts not in ("row", "group"):
            return (
                f"{fixed} cannot be refitted, so cannot be tested on {folds.description}. "
                "Leave out the time or the folds to compare by LOO, or leave that candidate out."
            )
        points = [name for name in self.lacking("cv") if name not in self.lacking("cv_mse")]
        if folds.predicts == "group":
            return (
                f"The candidates have no common basis: {fixed} cannot be refitted, so has only a log score "
                f"on new groups, and {listed(points)} has only a squared error. Leave one of them out, or "
                "write the posterior's model as a formula."
            )
        bases = "basis='cv' (log score) or " * (not points) + "basis='cv_mse' (squared error)"
        return (
            f"The candidates have no common basis: {fixed} cannot be refitted, and {unsampled} can only be "
            "cross-validated. You can leave one of them out, or write the posterior's model as a formula. "
            f"Or ask for {bases}, which lets the posterior's LOO stand in for cross-validation; that favours "
            "it slightly, since LOO trains on more rows."
        )
