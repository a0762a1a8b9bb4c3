"""The error messages for candidates that nothing can rank together."""

from whichmodel.core.quantities import AIC, BIC, BRIER, LOG_EVIDENCE, LOG_SCORE, LOO, SQUARED_ERROR
from whichmodel.core.record import Record
from whichmodel.core.wording import listed


def why_no_evidence(record: Record) -> str:
    missing = [name for name in record.models if name not in record.column(LOG_EVIDENCE.key)]
    causes = [f"{listed(missing)} has no evidence"] * bool(missing)
    causes += [f"{listed(record.lacking(BIC))} has no BIC"] * bool(record.lacking(BIC))
    return (
        "Identifying a model takes evidence or BIC from every candidate, "
        f"but {listed(causes) or 'none has it'}. "
        "Pass the model with its draws, leave that candidate out, or use the goal predict."
    )


def why_no_score(record: Record) -> str:
    folds, asked = record.folds, record.question.basis
    if asked:
        lacking = record.lacking(asked)
        cause = (
            f"{listed(lacking)} {'lacks' if len(lacking) == 1 else 'lack'} it"
            if lacking
            else "no candidate has it"
        )
        return f"Cannot rank on {asked.ranks.name}: {cause}. Choose another basis."
    error = BRIER if record.target.classes else SQUARED_ERROR
    without = {basis: record.lacking(basis) for basis in (error, LOG_SCORE, LOO, AIC)}
    if only_likelihood := [n for n in without[error] if n not in without[AIC] and n in without[LOG_SCORE]]:
        return _why_not_by_aic(record, listed(only_likelihood), without[AIC])
    fixed, unsampled = listed(without[error]), listed(without[LOO])
    if not fixed:
        return "No candidate has a held-out score on these folds. Use more folds, or simpler models."
    points = [name for name in without[LOG_SCORE] if name not in without[error]]
    if points and (given := [n for n, model in record.models.items() if model.kind == "held-out"]):
        return (
            f"The candidates have no common basis: {listed(given)} has only log scores, and {listed(points)} "
            "only point predictions. Leave one of them out, or give both sets of predictions to wm.score."
        )
    if folds.predicts not in ("row", "group"):
        return (
            f"{fixed} cannot be refitted, so cannot be tested on {folds.description}. "
            "Leave out the time or the folds to compare by LOO, or leave that candidate out."
        )
    if folds.predicts == "group":
        return (
            f"The candidates have no common basis: {fixed} cannot be refitted, so has only a log score "
            f"on new groups, and {listed(points)} has only a squared error. Leave one of them out, or "
            "write the posterior's model as a formula."
        )
    bases = [f"basis={q.ranks.name!r} ({q.ranks.title})" for q in (LOG_SCORE, error)[bool(points) :]]
    return (
        f"The candidates have no common basis: {fixed} cannot be refitted, and {unsampled} can only be "
        "cross-validated. You can leave one of them out, or write the posterior's model as a formula. "
        f"Or ask for {listed(bases, last='or')}, which lets the posterior's LOO stand in for "
        "cross-validation; that favours it slightly, since LOO trains on more rows."
    )


def _why_not_by_aic(record: Record, names: str, without_aic: list[str]) -> str:
    if record.folds.predicts != "row":
        return (
            f"{names} cannot be refitted here, so cannot be tested on {record.folds.description}. "
            "Leave out the group, the time or the folds to compare by AIC, or leave that candidate out."
        )
    step = (
        ""
        if set(record.lacking(LOG_SCORE)) & set(without_aic)
        else ", or pass its held-out log scores as wm.HeldOut"
    )
    return (
        f"The candidates have no common basis: {names} has only AIC and BIC, which {listed(without_aic)} "
        f"lacks. Leave one of them out{step}."
    )
