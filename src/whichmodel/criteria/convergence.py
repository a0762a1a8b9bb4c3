"""Whether sampled chains can be trusted. Every score from the draws depends on it."""

from collections.abc import Iterable

import numpy as np

from whichmodel.core.findings import Finding
from whichmodel.core.record import Assessment
from whichmodel.core.sampling import Trace
from whichmodel.core.wording import counted, listed
from whichmodel.numerics.convergence import diagnose

# Vehtari et al. (2021) advise the first of each pair. Past the second, the draws are not of the posterior.
_RHAT = (1.01, 1.05)
_ESS = (400, 100)
_DIVERGING_SHARE = 0.01
_UNCONVERGED = "the chains have not converged"
NOT_POSTERIOR = "the draws are not from the model's posterior"


def judge(trace: Trace, resting: Iterable[str] = ()) -> Assessment:
    """`resting` are the keys of the quantities that come from these draws."""
    if not trace.of_posterior:
        message = "The draws are not from this model's posterior, so their scores are unreliable."
        finding = Finding(
            "not_posterior",
            message,
            "warning",
            remedy="Sample this very model with NUTS, not a variational fit.",
        )
        return Assessment(findings=[finding], doubts=dict.fromkeys(resting, NOT_POSTERIOR))
    varying = {
        name: draws for name, draws in trace.parameters.items() if not trace.independent and np.ptp(draws) > 0
    }
    if not varying:
        return Assessment()
    found = diagnose(np.stack(list(varying.values()), axis=-1))
    rhat, ess = np.nan_to_num(found.rhat, nan=1.0, posinf=np.inf), np.fmin(found.ess_bulk, found.ess_tail)
    values = {
        "rhat": rhat.max(),
        "ess_bulk": np.nanmin(found.ess_bulk),
        "ess_tail": np.fmin.reduce(found.ess_tail),
    }
    problems, names = [], np.array(list(varying))
    if rhat.max() > _RHAT[0]:
        problems.append(f"R-hat is up to {rhat.max():.3f} ({listed(names[rhat > _RHAT[0]], 3)})")
    if (ess < _ESS[0]).any():
        problems.append(f"the effective sample size (ESS) is down to {np.nanmin(ess):.0f}")
    failed = rhat.max() > _RHAT[1] or (ess < _ESS[1]).any()
    if trace.diverging is not None:
        values["divergences"] = count = int(trace.diverging.sum())
        problems += [f"there {'was' if count == 1 else 'were'} {counted(count, 'divergence')}"] * bool(count)
        failed = failed or trace.diverging.mean() > _DIVERGING_SHARE

    result = Assessment(values)
    if problems:
        lead = "The chains have not converged" if failed else "The chains have mixed only fairly"
        consequence = " Scores from these draws are unreliable, whatever Pareto k says." if failed else ""
        remedy = "Sample longer, tighten the priors or reparameterise."
        message = f"{lead}: {listed(problems)}.{consequence}"
        result.findings.append(
            Finding(
                "convergence", message, "warning" if failed else "note", numbers=dict(values), remedy=remedy
            )
        )
    if failed:
        result.doubts = dict.fromkeys(resting, _UNCONVERGED)
    return result
