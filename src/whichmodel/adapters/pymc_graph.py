"""What kind of prior each of a PyMC model's variables has."""

from typing import Any

import pymc as pm
from pytensor.graph.traversal import ancestors

from whichmodel.core.wording import listed

# PyMC's densities of these do not integrate to 1.
_IMPROPER = ("Flat", "HalfFlat", "ICAR", "LKJCorr", "_LKJCholeskyCov")


def distribution(variable: Any) -> str:
    return type(variable.owner.op).__name__.removesuffix("RV") if variable.owner else ""


def is_root(rv: Any, model: Any) -> bool:
    return set(model.basic_RVs).isdisjoint(ancestors(rv.owner.inputs))


def widens(rv: Any) -> bool:
    """A uniform prior already spans its range. An offset gets its width from the scale that multiplies it."""
    return distribution(rv) != "Uniform" and not rv.name.endswith("_offset")


def unnormalised(model: Any, variables: list[Any]) -> str | None:
    """Why the prior of these variables is not known to integrate to 1."""
    if model.potentials:
        return f"it has a Potential ({listed(potential.name for potential in model.potentials)})"
    for rv in variables:
        if any(distribution(part) in _IMPROPER for part in ancestors([rv])):
            return f"the prior of {rv.name} is improper or not normalised"
        transform = model.rvs_to_transforms[rv]
        if transform is not None and type(transform) is not type(_usual_transform(rv)):
            return f"the transform of {rv.name} cuts its prior down without normalising it"
    return None


def _usual_transform(rv: Any) -> Any:
    """That which a fresh model gives a copy of the variable."""
    scratch, copy = pm.Model(model=None), rv.owner.clone().outputs[rv.index]
    return scratch.rvs_to_transforms[scratch.register_rv(copy, "copy")]
