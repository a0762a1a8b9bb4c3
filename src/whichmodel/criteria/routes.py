"""Run the criteria behind some quantities on one fit."""

from importlib import import_module

import numpy as np

from whichmodel.core.errors import Undefined
from whichmodel.core.facets import Fit
from whichmodel.core.findings import Finding
from whichmodel.core.progress import track
from whichmodel.core.record import Assessment
from whichmodel.criteria.setting import Setting


def assess(fit: Fit, setting: Setting) -> Assessment:
    """An undefined cell is NaN, with a finding."""
    whole, keys = Assessment(), dict[str, list[str]]()
    for quantity in setting.wanted:
        if any(getattr(fit, facet) for facet in quantity.needs):
            keys.setdefault(quantity.criterion, []).append(quantity.key)
    for criterion in track(keys, "route"):
        try:
            whole.add(import_module(f"whichmodel.criteria.{criterion}").assess(fit, setting))
        except Undefined as reason:
            whole.add(
                Assessment(dict.fromkeys(keys[criterion], np.nan), {}, [Finding(reason.code, str(reason))])
            )
    return whole
