"""What a comparison shows: a heading, and the few columns that a reader needs."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from whichmodel.core.findings import Finding
from whichmodel.core.target import Target
from whichmodel.core.wording import counted, listed
from whichmodel.decide.decision import Standing
from whichmodel.present.summary import Summary, Table
from whichmodel.present.verdict import standings
from whichmodel.present.verdict.case import Case
from whichmodel.present.verdict.comparison import paragraphs

_HEADINGS = {
    "n_params": "par",
    "r2": "R²",
    "cv_mse": "CV MSE",
    "aic": "ΔAIC",
    "bic": "ΔBIC",
    "elpd_loo": "elpd",
    "p_loo": "p_loo",
    "max_k": "max k",
    "elpd_diff": "Δelpd",
    "mse_diff": "ΔMSE",
    "dse": "±",
    "p_worse": "p worse",
    "weight": "weight",
    "log_evidence": "log evidence",
    "log_evidence_se": "± MC",
    "log_bayes_factor": "log BF",
    "probability": "probability",
}
_DECIMALS = {
    "par": 0,
    "R²": 3,
    "max k": 2,
    "p worse": 3,
    "weight": 2,
    "probability": 3,
    "log BF": 2,
    "± MC": 2,
}
_IN_NATS = ("ΔAIC", "ΔBIC", "elpd", "p_loo", "Δelpd", "log evidence")
# Notes that most healthy runs have, or that are about a column which is not printed. They go in the report.
_ROUTINE = ("event", "mended", "unsmoothed", "waic_unreliable", "aicc_undefined", "refitted", "group_psis")
# A narrow terminal gives these up, in this order, before it breaks the table in two.
_SPARE = ("r2", "weight", "cv_mse", "aic", "n_params", "bic")


def verdict_text(case: Case) -> str:
    """For a reader who sees every column of the summary."""
    return " ".join(paragraphs(case, _shown(case)))


def summarise(
    case: Case,
    target: Target,
    kinds: Mapping[str, str],
    findings: Sequence[Finding],
    sensitivity: pd.DataFrame,
    dropped: Sequence[str] = (),
) -> Summary:
    """Neither the caption nor the verdict speaks of the `dropped` columns."""
    table, basis, decision = case.table, case.basis, case.decision
    response = f" of {target.response}" if target.response else ""
    response += f" = {target.event}" if target.event else ""
    models = f"{counted(len(table), 'model')}{response} ({listed(dict.fromkeys(kinds.values()))})"
    keys = [key for key in _shown(case) if key not in dropped]
    heading = f"{models} on {counted(len(target), 'row')}\n{_question(case, keys)}"
    shown = table[keys].assign(
        **{key: table[key] - table[key].min() for key in ("aic", "bic") if key in keys}
    )
    decimals = _DECIMALS | dict.fromkeys([*_IN_NATS, *(["±"] if basis != "cv_mse" else [])], 1)
    values = shown.rename(columns=_HEADINGS).rename_axis("model")
    tables = [Table(values, decimals, standings.marks(decision), _caption(case, keys))]
    if basis == "evidence" and len(sensitivity) > 1 and sensitivity.notna().all().sum() > 1:
        tables.append(_by_width(sensitivity, decision.best))
    advises_weights = decision.average is not None and decision.average.gain is not None
    spare = [key for key in _SPARE if key in keys and not (key == "weight" and advises_weights)]
    narrower = partial(summarise, case, target, kinds, findings, sensitivity, [*dropped, *spare[:1]])
    verdict = "\n".join(paragraphs(case, keys))
    printed = [found for found in findings if not _is_routine(found, case)]
    routine = [found for found in findings if _is_routine(found, case)]
    return Summary(heading, tables, verdict, printed, routine, narrower if spare else None)


def _is_routine(found: Finding, case: Case) -> bool:
    if found.code == "misfit":  # That a model which is ruled out does not fit either is no news.
        behind = case.decision.behind
        return found.model in behind and case.decision.standing_of(found.model) is Standing.RULED_OUT
    return found.severity == "note" and found.code in _ROUTINE


def _shown(case: Case) -> list[str]:
    return [
        key for key in _keys(case.table, case.basis) if key in case.table and case.table[key].notna().any()
    ]


def _question(case: Case, keys: Sequence[str]) -> str:
    folds, basis = case.folds, case.basis
    if case.by_evidence:
        return f"Which made the data? Ranked by {'evidence' if basis == 'evidence' else 'BIC'}."
    question = f"Which predicts {folds.task}?"
    if basis == "loo":
        refitted = f"; CV uses {folds.description}" if "cv_mse" in keys else ""
        return f"{question} Ranked by LOO, leaving out one row at a time{refitted}."
    return f"{question} Ranked by {'log score' if basis == 'cv' else 'squared error'} on {folds.description}."


def _keys(table: pd.DataFrame, basis: str) -> list[str]:
    if basis in ("evidence", "bic"):
        exact = "log_evidence_se" not in table or not table["log_evidence_se"].any()
        evidence = ["log_evidence", *([] if exact else ["log_evidence_se"])] if basis == "evidence" else []
        return ["n_params", "bic", "elpd_diff", *evidence, "log_bayes_factor", "probability"]
    fitted = "aic" in table and table["aic"].notna().mean() >= 0.5
    own = (
        ["n_params", "r2", "cv_mse", "aic", "bic"]
        if fitted or basis != "loo"
        else ["elpd_loo", "p_loo", "max_k"]
    )
    return [*own, *(["mse_diff"] if basis == "cv_mse" else ["elpd_diff"]), "dse", "p_worse", "weight"]


def _caption(case: Case, keys: Sequence[str]) -> str:
    marks, best = standings.legend(case.decision), case.table.loc[case.decision.best]
    if case.by_evidence:
        return f"{marks} log BF is the log Bayes factor against the most probable."
    notes = [marks, "Δ is the gap to the best and ± its paired error."]
    if "r2" in keys:
        notes.append("R² is in-sample, so it is no guide.")
    if "weight" in keys:
        notes.append("A weight is a share in the average, not a probability.")
    if case.basis != "cv_mse" and case.decision.best not in case.doubts:
        which = "best reliable" if case.doubts else "best"
        error = "" if np.isnan(best["se"]) else f" ± {best['se']:,.1f}"
        notes.append(f"The {which} elpd (held-out log score) is {best[f'elpd_{case.basis}']:,.1f}{error}.")
    return " ".join(notes)


def _by_width(sensitivity: pd.DataFrame, best: str) -> Table:
    factors = (sensitivity - sensitivity.loc[best]).drop(index=best)
    nearest = factors.loc[factors.index.isin(factors.max(axis=1).nlargest(4).index)]
    nearest = nearest.rename(columns=lambda width: f"×{width:g}").rename_axis(index="model", columns=None)
    caption = "Above 0, that model has the greater evidence."
    return Table(
        nearest,
        dict.fromkeys(nearest.columns, 2),
        None,
        caption,
        "Nearest rivals' log BF, by the width of the priors",
    )
