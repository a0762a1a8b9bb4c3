"""The way up from a score by the sites and nodes: its small group integrated exactly, or else a refit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from whichmodel.core.arrays import Bools, Floats
from whichmodel.core.progress import track
from whichmodel.models.multilevel.conditional import Sites, is_exact
from whichmodel.models.multilevel.posterior import Effort, Posterior, Rows
from whichmodel.models.multilevel.small_groups import Members, SmallGroups, risks
from whichmodel.models.observations import Observations

# A row is refitted past the first risk, and its score is in doubt if it is left with the second.
_GRAVE, _DOUBTFUL = 0.3, 2.0
# In multiples of the effort's work: for refits, and for likelihoods evaluated in small groups.
_REFITS, _GROUPS = 20, 0.1
_GROUPS_PER_ROW = 100
_REFIT_OVERHEAD, _STEPS_TO_MODE = 5e6, 4


@dataclass(frozen=True, eq=False)
class Mended:
    """What to add to each score. Rows that are `doubtful` needed a refit that there was no time for."""

    corrections: Floats
    refitted: Bools
    doubtful: Bools


@dataclass(frozen=True, eq=False)
class Scored:
    """Some rows with their `scores` so far, and the `sway`: the variance of each over the hyperparameters.

    The other arrays are at the mode. They are the posterior's own training rows if they are `left_out`.
    """

    rows: Rows
    scores: Floats
    sway: Floats
    mean: Floats
    variance: Floats
    sites: Sites
    left_out: bool


def mend(
    posterior: Posterior,
    effort: Effort,
    scored: Scored,
    table: Observations,
    refit: Callable[[int], Posterior],
) -> Mended:
    """`refit` gives the posterior without a training row, or with a new one."""
    nodes, (corrections, risk) = posterior.nodes(effort), _in_small_groups(posterior, effort, scored, table)
    risk = np.fmax(risk, _GRAVE * scored.sway / nodes.rule.reach)
    cost = _REFIT_OVERHEAD + (len(nodes.log_ratios) + _STEPS_TO_MODE) * posterior.rows.work
    worst = np.argsort(-risk, kind="stable")[
        : max(int(_REFITS * effort.work / cost), int(risk.max() > _DOUBTFUL))
    ]
    refitted = np.zeros(len(risk), bool)
    for row in track(worst[risk[worst] > _GRAVE], "refit"):
        gain = refit(row).nodes(effort).log_evidence - nodes.log_evidence
        corrections[row], refitted[row] = (-gain if scored.left_out else gain) - scored.scores[row], True
    return Mended(corrections, refitted, (risk > _DOUBTFUL) & ~refitted)


def _in_small_groups(
    posterior: Posterior, effort: Effort, scored: Scored, table: Observations
) -> tuple[Floats, Floats]:
    """The corrections, and the risk that is left in the other coefficients."""
    fit, sign, none = posterior.mode.fit, -1 if scored.left_out else 1, np.zeros(len(scored.scores))
    if is_exact(fit.observations):
        return none, none.copy()
    if not fit.columns.terms:
        return none, risks(fit, scored.sites, scored.mean, scored.variance, sign)
    groups = SmallGroups(fit, table)
    rows = groups.trained if scored.left_out else Members.of(fit, scored.rows.columns, scored.mean[0])
    own = groups.variances(rows)
    budget = max(_GROUPS * effort.work, _GROUPS_PER_ROW * len(own))
    corrections = groups.corrections(
        rows, risks(fit, scored.sites, scored.mean, own, sign), scored.left_out, budget
    )
    # The rest feel the row through its group's effects, which take up some of its pull.
    softened = 1 if scored.left_out else 1 + scored.sites.weight * own
    sites = Sites(scored.sites.weight / softened, scored.sites.slope_at(scored.mean) / softened, scored.mean)
    return corrections, risks(fit, sites, scored.mean, np.maximum(scored.variance - own, 0), sign)
