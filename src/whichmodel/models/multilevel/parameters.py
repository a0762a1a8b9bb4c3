"""A multilevel model's parameters by name, in the formula's units."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.multilevel.layout import Layout


def of_variances(layout: Layout, roots: Sequence[Floats]) -> dict[str, Floats]:
    """From draws × effects × effects of each block. A correlation is NaN beside an sd of 0."""
    values: dict[str, Floats] = {}
    for index in layout.written:
        term = layout.terms[index]
        written, effects = term.unscaling @ roots[index], term.effects
        sds = np.linalg.norm(written, axis=2)
        values |= dict(zip(term.sd_names, sds.T, strict=True))
        for a, b in combinations(range(len(effects)), 2) if term.design.term.correlated else ():
            with np.errstate(invalid="ignore"):
                correlation = (written[:, a] * written[:, b]).sum(1) / (sds[:, a] * sds[:, b])
            values[f"cor({effects[a]},{effects[b]}|{term.factor})"] = correlation.clip(-1, 1)
    for curve, root in zip(layout.curves, roots[len(layout.terms) :], strict=False):
        values[f"sd({curve.name})"] = np.abs(root[:, 0, 0])
    return values
