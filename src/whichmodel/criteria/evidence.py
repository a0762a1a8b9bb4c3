"""The log marginal likelihood, and how it moves with the width of the priors."""

from collections.abc import Callable
from dataclasses import replace
from math import hypot

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.core.errors import Undefined
from whichmodel.core.findings import Finding
from whichmodel.core.fits import Estimate, Fit, HasJoint, Joint, KnowsEvidence
from whichmodel.core.scores import Assessment
from whichmodel.criteria.setting import Setting
from whichmodel.numerics.bridge import bridge_sampling
from whichmodel.numerics.reweighting import log_evidence_ratio

WIDTHS = (0.2, 0.5, 2.0, 5.0)


def log_evidence(fit: Fit, seed: int) -> Estimate:
    """The fit's own value where it has one, and else bridge sampling."""
    if isinstance(fit, KnowsEvidence) and (known := fit.log_evidence()):
        return known
    if not isinstance(fit, HasJoint):
        raise Undefined("Draws alone give no evidence: that needs the model's density too.", "no_evidence")
    joint = fit.joint()
    found = bridge_sampling(
        joint.draws, joint.log_density, chains=joint.chains, rng=np.random.default_rng(seed)
    )
    if joint.scored is None:
        return found
    ratio = _ratio(
        joint, joint.log_density(joint.draws), _as_scored(joint, joint.log_density, len(fit.target))
    )
    reliable = found.reliable and ratio.reliable
    return replace(found, value=found.value + ratio.value, se=hypot(found.se, ratio.se), reliable=reliable)


def assess(fit: Fit, setting: Setting) -> Assessment:
    found = log_evidence(fit, setting.seed)
    result = Assessment({"log_evidence": found.value, "log_evidence_se": found.se})
    result.evidence_by_width = {1.0: found.value} | _by_width(fit, found.value)
    if not found.reliable:
        result.doubts["evidence"] = f"the estimate by {found.method} did not converge"
        message = f"The evidence by {found.method} did not converge, so it may be far off."
        remedy = "Sample more draws, or simplify the model."
        result.findings.append(Finding("evidence_unreliable", message, "warning", remedy=remedy))
    return result


def _by_width(fit: Fit, evidence: float) -> dict[float, float]:
    """NaN where the answer is not known."""
    exact = [fit.log_evidence(width) for width in WIDTHS] if isinstance(fit, KnowsEvidence) else [None]
    if all(exact):
        return {width: found.value for width, found in zip(WIDTHS, exact, strict=True) if found}
    joint = fit.joint() if isinstance(fit, HasJoint) else None
    if joint is None or joint.widened is None:
        return dict.fromkeys(WIDTHS, np.nan)
    at_draws, rows = joint.log_density(joint.draws), len(fit.target)
    if joint.scored is not None:
        evidence -= _ratio(joint, at_draws, _as_scored(joint, joint.log_density, rows)).value
    ratios = {
        width: _ratio(joint, at_draws, _as_scored(joint, joint.widened(width), rows)) for width in WIDTHS
    }
    return {width: evidence + ratio.value if ratio.reliable else np.nan for width, ratio in ratios.items()}


def _ratio(joint: Joint, at_draws: Floats, other: Callable[[Floats], Floats]) -> Estimate:
    return log_evidence_ratio(joint.draws, at_draws, other, chains=joint.chains)


def _as_scored(joint: Joint, density: Callable[[Floats], Floats], rows: int) -> Callable[[Floats], Floats]:
    """The density with each row's probability in place of its density, where that is what is scored."""
    if (scored := joint.scored) is None:
        return density
    blocks = np.array_split(np.arange(rows), 1 + rows // 256)
    return lambda at: density(at) + sum((scored(at, b) - joint.log_likelihood(at, b)).sum(1) for b in blocks)
