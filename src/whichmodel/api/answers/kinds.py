"""Every type that a saved result may hold, by its name in the file.

A type can be renamed or moved freely. A change to its fields, or to what they mean, is a new format version.
"""

from typing import Any

from whichmodel.api.answers.contents import Contents, KeptModel, Searched, Shown, Usage
from whichmodel.api.answers.ranking import Ranking
from whichmodel.core.estimates import EstimateTable
from whichmodel.core.findings import Finding
from whichmodel.core.obstacles import Seen
from whichmodel.core.target import Classes
from whichmodel.core.verdict import Verdict
from whichmodel.engine.search.honest import Honest
from whichmodel.formulas.curves import Step
from whichmodel.formulas.formula import Formula, parse
from whichmodel.formulas.groups import Grouping
from whichmodel.formulas.polynomials import Interpolated
from whichmodel.formulas.recipe import Learned
from whichmodel.formulas.smooths import Bends, SmoothShape
from whichmodel.formulas.splines import Spline
from whichmodel.formulas.transform import Transform
from whichmodel.models.equation.coefficients import GroupEffects
from whichmodel.models.equation.equation import Equation, GroupTermFit
from whichmodel.models.equation.response import ResponseForm
from whichmodel.models.families import family_named
from whichmodel.models.families.base import Family
from whichmodel.models.families.classes import ClassFamily
from whichmodel.models.families.ordinal import OrdinalFamily
from whichmodel.models.shrunk import blocks
from whichmodel.models.shrunk.average import Average
from whichmodel.models.shrunk.equation import MemberEquation, ShrunkEquation
from whichmodel.models.shrunk.inputs import Amount, Inputs
from whichmodel.numerics.ridge import RidgePosterior
from whichmodel.present.report import Picture
from whichmodel.present.summary import Summary, Table
from whichmodel.storage.codec import Kind, Kinds


def _parts_of_family(family: Family) -> dict[str, Any]:
    return {
        "name": family.name,
        "labels": list(getattr(family, "labels", ())),
        "anchor": getattr(family, "anchor", 0),
    }


def _family(name: str, labels: list[str], anchor: int) -> Family:
    family = family_named(name)
    if isinstance(family, ClassFamily):
        family = type(family)(family.given_link, labels)
    if isinstance(family, OrdinalFamily):
        family.anchor = anchor
    return family


_DATACLASSES: dict[str, type] = {
    "result": Contents,
    "model": KeptModel,
    "search": Searched,
    "honest": Honest,
    "ranking": Ranking,
    "usage": Usage,
    "verdict": Verdict,
    "finding": Finding,
    "estimates": EstimateTable,
    "shown": Shown,
    "summary": Summary,
    "table": Table,
    "picture": Picture,
    "equation": Equation,
    "response": ResponseForm,
    "classes": Classes,
    "transform": Transform,
    "step": Step,
    "seen": Seen,
    "learned": Learned,
    "polynomials": Interpolated,
    "spline": Spline,
    "smooth": SmoothShape,
    "bends": Bends,
    "group term": GroupTermFit,
    "grouping": Grouping,
    "group effects": GroupEffects,
    "average": Average,
    "inputs": Inputs,
    "amount": Amount,
    "member": MemberEquation,
    "shrunk equation": ShrunkEquation,
    "ridge": RidgePosterior,
    "line block": blocks.Line,
    "evened block": blocks.Evened,
    "curve block": blocks.Curve,
    "product block": blocks.Product,
    "surface block": blocks.Surface,
    "components block": blocks.Components,
    "group block": blocks.GroupEffects,
}
KINDS: Kinds = {
    **{name: Kind(each) for name, each in _DATACLASSES.items()},
    "formula": Kind(Formula, lambda formula: {"text": formula.text}, parse),
    "family": Kind(Family, _parts_of_family, _family),
}
