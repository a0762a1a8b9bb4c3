"""Any model that is not a formula, as a candidate."""

from typing import Any

from whichmodel.adapters.estimators.anatomy import is_estimator
from whichmodel.adapters.estimators.bare import with_response
from whichmodel.adapters.posterior import Posterior
from whichmodel.adapters.registry import CANDIDATES, MODELS, adapter, is_pair, library_of
from whichmodel.core.facets import Candidate
from whichmodel.tables.matrices import Supervised


def adapt(model: Any, given: Supervised | None = None) -> Candidate:
    """An estimator with no formula predicts the response that is `given`."""
    if isinstance(model, Candidate):
        return model
    if is_estimator(model):
        return with_response(model, given)
    if is_pair(model):
        return Posterior(*(model[::-1] if library_of(model[0]) in MODELS else model))
    return adapter(CANDIDATES, model)(model) if library_of(model) in CANDIDATES else Posterior(model)
