"""The log marginal likelihood, and how it moves with the width of the priors."""

from whichmodel.core.facets import Fit
from whichmodel.core.findings import Finding
from whichmodel.core.quantities import LOG_EVIDENCE
from whichmodel.core.record import Assessment
from whichmodel.criteria import convergence
from whichmodel.criteria.setting import Setting

WIDTHS = (0.2, 0.5, 2.0, 5.0)


def assess(fit: Fit, setting: Setting) -> Assessment:
    assert fit.evidence is not None
    found, result = fit.evidence.log_evidence(), chains_behind(fit)
    result.values |= {LOG_EVIDENCE.key: found.value, "log_evidence_se": found.se}
    result.evidence_by_width = {1.0: found.value} | dict(
        zip(WIDTHS, fit.evidence.by_width(WIDTHS), strict=True)
    )
    result.evidence_prior = fit.evidence.default_prior
    if found.doubt:
        result.doubts.setdefault(LOG_EVIDENCE.key, found.doubt)
        message = f"The evidence may be off by any amount, since {found.doubt}."
        remedy = (
            "Build it from the library's own distributions, or give its draws and density to wm.evidence."
        )
        result.findings.append(Finding("evidence_unreliable", message, "warning", remedy=remedy))
    elif not found.reliable:
        result.doubts.setdefault(LOG_EVIDENCE.key, f"the estimate by {found.method} did not converge")
        message = f"The evidence by {found.method} did not converge, so it may be far off."
        remedy = "Sample more draws, or simplify the model."
        result.findings.append(Finding("evidence_unreliable", message, "warning", remedy=remedy))
    return result


def chains_behind(fit: Fit) -> Assessment:
    """The evidence of a model that cannot be refitted rests on the draws that it came with."""
    if fit.refits is not None or fit.draws is None:
        return Assessment()
    return convergence.judge(fit.draws.trace(), [LOG_EVIDENCE.key])
