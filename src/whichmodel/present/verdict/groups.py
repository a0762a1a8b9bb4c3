"""Which question a ranking of multilevel models answers: a new row of a known group, or a new group."""

from collections.abc import Iterator

from whichmodel.core.wording import listed
from whichmodel.engine.case import Case
from whichmodel.present.verdict import cautions


def task(case: Case) -> str:
    """What the ranking predicts. A marginal likelihood has each group's effects integrated out."""
    if not case.factors or case.folds.predicts != "row":
        return "a new row" if case.basis.ranks.single_rows else case.folds.task
    if case.basis.ranks.scale == "deviance":
        return f"a new {listed(case.factors)}"
    return f"a new row of a known {listed(case.factors)}"


def new_group(case: Case) -> Iterator[str]:
    if (column := case.other_question) is None:
        return
    words = cautions.group_words(column)
    if case.for_new_group is None or case.for_new_group.recommended is None:
        yield f"These scores are for {task(case)}. To score {words.when_apart}, {words.option}."
    elif case.for_new_group.recommended == case.decision.recommended:
        spared = cautions.but_spares(case, case.for_new_group)
        yield f"For a new {column}, {words.test} gives the same choice{spared}."
    else:
        close = cautions.is_close(case, case.for_new_group)
        yield f"For a new {column} the answer differs{', though only just' if close else ''}."
        yield cautions.other_choice(case, case.for_new_group, words)
        yield f"For that comparison, {words.option}."
