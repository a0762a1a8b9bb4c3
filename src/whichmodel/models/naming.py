"""A model's parameters by name, in the formula's units."""

import numpy as np

from whichmodel.core.arrays import Bools, Floats
from whichmodel.formulas.design import Design
from whichmodel.models.families.classes import ClassFamily
from whichmodel.models.families.ordinal import OrdinalFamily
from whichmodel.models.training import Training


def named(
    training: Training, basis: Floats, parameters: Floats, variances: dict[str, Floats]
) -> dict[str, Floats]:
    """Draws of the coefficients that `basis` moves. Then variances and extras."""
    design, family = training.design, training.family
    values = coefficients(training, np.abs(basis).sum(1) > 0, parameters) | variances
    if (
        list(values) == ["intercept"]
        and family.link.domain == "probability"
        and not family.extras
        and design.offset is None
    ):
        values["probability"] = family.link.inverse(values["intercept"])
    for name, own in constants(training, parameters[:, len(basis) :]).items():
        if name in values:  # A column of the same name.
            values[f"`{name}`"] = values.pop(name)
        values[name] = own
    return values


def parameter_names(training: Training) -> list[str]:
    """For each place among the parameters, whether or not the model has a use for it."""
    family, names = training.family, _with_intercept(training.design)
    if isinstance(family, ClassFamily) and family.locations > 1:
        names = [f"{label}: {name}" for label in family.labels[1:] for name in names]
    for extra in family.extras:
        design = training.all_rows.extras.get(extra.name)
        names += [f"{extra.name}: {name}" for name in _with_intercept(design)] if design else [extra.name]
    return names


def _with_intercept(design: Design) -> list[str]:
    return ["intercept", *(f"`{name}`" if name == "intercept" else name for name in design.names)]


def coefficients(training: Training, kept: Bools, parameters: Floats) -> dict[str, Floats]:
    """Those of the locations that are `kept`, any cuts, and those of the extras that have a predictor."""
    family, names, start = training.family, parameter_names(training), len(kept)
    written, extras = training.all_rows.as_written(parameters[:, :start]), parameters[:, start:]
    values = {names[column]: written[:, column] for column in np.flatnonzero(kept)}
    if isinstance(family, OrdinalFamily):
        intercept, cuts = values.pop("intercept"), family.cuts(*np.exp(extras.T))
        pairs = zip(family.labels, family.labels[1:], cuts, strict=False)
        return values | {f"cut[{below}|{above}]": cut - intercept for below, above, cut in pairs}
    for extra, own in zip(family.extras, training.extra_bases, strict=True):
        if extra.name in training.all_rows.extras:
            values |= {names[c]: parameters[:, c] for c in start + np.flatnonzero(own.basis.any(1))}
        start += len(own.shift)
    return values


def constants(training: Training, extras: Floats) -> dict[str, Floats]:
    """The extras that are one number each, on their own scale."""
    return {
        extra.name: extra.link.inverse(own[:, 0])
        for extra, own in zip(training.family.extras, _by_extra(training, extras), strict=True)
        if extra.effect and extra.name not in training.all_rows.extras
    }


def _by_extra(training: Training, extras: Floats) -> list[Floats]:
    return np.split(extras, np.cumsum([len(own.shift) for own in training.extra_bases], dtype=int), axis=1)[
        :-1
    ]
