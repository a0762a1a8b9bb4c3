"""Choose the family for a response, and check that the two suit each other."""

import numpy as np
import pandas as pd

from whichmodel.core.errors import InputError
from whichmodel.core.findings import Finding
from whichmodel.core.target import Target
from whichmodel.core.wording import named_rows
from whichmodel.formulas.response import Response
from whichmodel.models.families import family_named
from whichmodel.models.families.base import Family
from whichmodel.models.observations import Observations


def read_observations(
    response: Response, named: str | None, rows: pd.Index
) -> tuple[Observations, Target, list[Finding]]:
    binary = response.two_valued and response.transform is None
    default = "binomial" if response.trials is not None else "bernoulli" if binary else "normal"
    family = family_named(named or default)
    _check_form(response, family, binary)

    values, event, findings = response.values, None, []
    if binary and (family.distribution == "bernoulli" or not response.numeric):
        values, event = response.events()
        reason = "" if named else f"{response.name} has two values, so the family is bernoulli. "
        findings.append(Finding("event", f"{reason}The event is {response.name} = {event}."))
    transform, trials = response.transform, () if response.trials is None else (response.trials,)
    if transform is None:
        observations = Observations(family, values, values, trials)
    else:
        observations = Observations(
            family, values, transform.forward(values), (), transform, transform.log_slope(values)
        )

    name = transform.text if transform else response.name
    if len(outside := np.flatnonzero(~family.supports(observations.modelled))):
        raise InputError(
            f"The {family.name} family needs {family.support}, but {name} is "
            f"{observations.modelled[outside[0]]:.10g} in {named_rows(rows[outside[:1]])}. "
            "Correct the value, or choose another family."
        )
    if not trials and values.min() == values.max() and not (named and family.discrete):
        raise InputError(
            f"{response.name} is {values[0]:g} in every row used, so there is nothing to predict."
        )
    out_of = np.ones(len(values)) if family.distribution == "bernoulli" else response.trials
    return (
        observations,
        Target(rows, response.name, values, family.discrete, trials=out_of, event=event),
        findings,
    )


def _check_form(response: Response, family: Family, binary: bool) -> None:
    if family.has_trials and response.trials is None:
        other = ", or use the bernoulli family" if binary else ""
        raise InputError(
            f"For the binomial family, write cbind(successes, failures) in place of {response.name}{other}."
        )
    if response.trials is not None and not family.has_trials:
        raise InputError(f"cbind(successes, failures) needs the binomial family, not {family.name}.")
    if family.discrete and response.transform is not None:
        raise InputError(
            f"The {family.name} family models {response.name} itself. "
            f"Write it in place of {response.transform.text}."
        )
