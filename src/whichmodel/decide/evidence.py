"""The decision by evidence: which model made the data."""

from collections.abc import Mapping
from math import hypot, log, nan

import numpy as np

from whichmodel.decide.decision import Decision, Standing, Traits, first_best
from whichmodel.decide.paired import Difference
from whichmodel.decide.twins import find_twins, shared_among_twins
from whichmodel.decide.weights import posterior_probabilities

# Where Kass and Raftery (1995) start to call evidence strong.
DECISIVE_ODDS = 20


def decide_by_evidence(
    evidence: Mapping[str, tuple[float, float]], traits: Mapping[str, Traits], odds: Mapping[str, float]
) -> Decision:
    """`evidence` is each model's log evidence with its Monte Carlo error."""
    fingerprints = {name: own for name in evidence if (own := traits[name].fingerprint) is not None}
    twins = {
        name: first
        for name, first in find_twins(fingerprints, traits).items()
        # Priors can be too wide to tell apart by their predictions, and still differ in evidence.
        if not (traits[name].stated_prior or traits[first].stated_prior)
        and odds.get(name, 1) == odds.get(first, 1)
    }
    posterior = {
        name: value + log(odds.get(name, 1)) for name, (value, _) in evidence.items() if name not in twins
    }
    trusted = [name for name in posterior if traits[name].reliable]
    eligible = trusted or list(posterior)
    best = eligible[first_best(np.array([posterior[name] for name in eligible]))]

    def standing(name: str) -> Standing:
        if name in twins:
            return Standing.TWIN
        if not traits[name].reliable:
            return Standing.UNRELIABLE
        if name == best:
            return Standing.BEST
        close = posterior[name] > posterior[best] - log(DECISIVE_ODDS)
        return Standing.UNDECIDED if close else Standing.RULED_OUT

    def gap(name: str) -> Difference:
        (value, error), (top, top_error) = evidence[name], evidence[best]
        return Difference(float(value - top), 0.0 if name == best else hypot(error, top_error), nan)

    supported = bool(trusted) and max(posterior.values()) < posterior[best] + log(DECISIVE_ODDS)
    # A model gains no prior weight by being spelled twice.
    chances = dict(zip(posterior, posterior_probabilities(list(posterior.values())).tolist(), strict=True))
    return Decision(
        {name: gap(twins.get(name, name)) for name in evidence},
        {name: standing(name) for name in evidence},
        best,
        best if supported else None,
        twins,
        probabilities=shared_among_twins(chances, evidence, twins),
    )
