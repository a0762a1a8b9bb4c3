"""The error messages for candidates that nothing can rank together."""

from whichmodel.core.quantities import BIC, LOG_EVIDENCE, LOG_SCORE, LOO, SQUARED_ERROR
from whichmodel.core.record import Record
from whichmodel.core.wording import listed


def why_no_evidence(record: Record) -> str:
    missing = [name for name in record.models if name not in record.column(LOG_EVIDENCE.key)]
    causes = [f"{listed(missing)} has no evidence"] * bool(missing)
    causes += [f"{listed(record.lacking(BIC))} has no BIC"] * bool(record.lacking(BIC))
    return (
        "Identifying a model takes evidence or BIC from every candidate, "
        f"but {listed(causes) or 'none has it'}. "
        "Pass a PyMC or Bambi model with its draws, leave that candidate out, or use the goal predict."
    )


def why_no_score(record: Record) -> str:
    folds, asked = record.folds, record.question.basis
    fixed, unsampled = listed(record.lacking(SQUARED_ERROR)), listed(record.lacking(LOO))
    if asked:
        cause = (
            f"{listed(record.lacking(asked))} lacks it" if record.lacking(asked) else "no candidate has it"
        )
        return f"Cannot rank on {asked.ranks.name}: {cause}. Choose another basis."
    if not fixed:
        return "No candidate has a held-out score on these folds. Use more folds, or simpler models."
    if folds.predicts not in ("row", "group"):
        return (
            f"{fixed} cannot be refitted, so cannot be tested on {folds.description}. "
            "Leave out the time or the folds to compare by LOO, or leave that candidate out."
        )
    points = [name for name in record.lacking(LOG_SCORE) if name not in record.lacking(SQUARED_ERROR)]
    if folds.predicts == "group":
        return (
            f"The candidates have no common basis: {fixed} cannot be refitted, so has only a log score "
            f"on new groups, and {listed(points)} has only a squared error. Leave one of them out, or "
            "write the posterior's model as a formula."
        )
    bases = [f"basis={q.ranks.name!r} ({q.ranks.title})" for q in (LOG_SCORE, SQUARED_ERROR)[bool(points) :]]
    return (
        f"The candidates have no common basis: {fixed} cannot be refitted, and {unsampled} can only be "
        "cross-validated. You can leave one of them out, or write the posterior's model as a formula. "
        f"Or ask for {listed(bases, last='or')}, which lets the posterior's LOO stand in for "
        "cross-validation; that favours it slightly, since LOO trains on more rows."
    )
