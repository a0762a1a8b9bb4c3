"""What a user is told of the new rows that got no prediction, or a doubtful one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from whichmodel.core.findings import Finding
from whichmodel.core.obstacles import Obstacle
from whichmodel.core.wording import counted, listed, named_rows


def remarks(obstacles: Sequence[Obstacle], index: pd.Index) -> list[Finding]:
    """One for each cause and column, whatever the blocks and the models that met its rows."""
    alike: dict[tuple[str, str], list[Obstacle]] = {}
    for each in obstacles:
        alike.setdefault((each.code, each.subject), []).append(each)
    findings = []
    for found in alike.values():
        rows = index[np.unique(np.concatenate([each.rows for each in found]))]
        levels = list(dict.fromkeys(level for each in found for level in each.levels))
        finding = _worded(replace(found[0], levels=levels), rows)
        findings.append(replace(finding, rows=tuple(rows.tolist()), numbers={"rows": len(rows)}))
    return findings


def _worded(found: Obstacle, rows: pd.Index) -> Finding:
    name, levels = (
        found.subject,
        listed((repr(level) if level else "missing" for level in found.levels), last="or"),
    )
    where = named_rows(rows) if len(rows) < 8 else f"{counted(len(rows), 'row')}, from {named_rows(rows[:1])}"
    empty = f"{'That row has' if len(rows) == 1 else 'They have'} no prediction."
    match found.code:
        case "gap":
            return Finding("missing_predictor", f"{name} has no value in {where}. {empty}")
        case "new_level":
            message = f"{name} is {levels} in {where}, and the model was fitted on no such level. {empty}"
            return Finding("new_level", message, "warning", remedy=found.hint)
        case "not_finite":
            return Finding("infinite_term", f"{name} is not a finite number in {where}. {empty}", "warning")
        case "extrapolation":
            message = f"Extrapolation: {name} is outside the fitted range, {found.hint}, in {where}."
            return Finding(
                "extrapolation", message, "warning", remedy="The intervals assume that the model holds there."
            )
        case "new_group":
            message = f"{name} is {levels} in {where}. That is no fitted group, so it counts as a new one."
            return Finding("new_group", message, "warning")
        case "not_estimable":
            message = f"The fit could not tell {name} from the other terms, so it cannot predict {where}."
            message += " The number given is arbitrary."
            return Finding("not_estimable", message, "warning", remedy="Use a model with fewer terms.")
        case "one_trial":
            return Finding("one_trial", f"The table has no {name}, so each prediction is for one trial.")
    message = f"The table has no column {name}, so each row is predicted for a new group."
    return Finding("no_group_column", message, "warning")
