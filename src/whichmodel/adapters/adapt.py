"""Any model that is not a formula, as a candidate."""

from typing import Any

from whichmodel.adapters.posterior import Posterior
from whichmodel.adapters.registry import CANDIDATES, MODELS, adapter, is_pair, library_of
from whichmodel.core.facets import Candidate


def adapt(model: Any) -> Candidate:
    if isinstance(model, Candidate):
        return model
    if is_pair(model):
        return Posterior(*(model[::-1] if library_of(model[0]) in MODELS else model))
    return adapter(CANDIDATES, model)(model) if library_of(model) in CANDIDATES else Posterior(model)
