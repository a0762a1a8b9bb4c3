"""Which of the two ways a statsmodels result takes."""

from typing import Any

from whichmodel.adapters.statsmodels.kinds import require_likelihood
from whichmodel.adapters.statsmodels.ranked import Ranked
from whichmodel.adapters.statsmodels.translation import our_family, translate
from whichmodel.core.facets import Candidate


def adapt(result: Any) -> Candidate:
    require_likelihood(result)
    family = our_family(result)
    return Ranked.of(result) if family is None else translate(result, family)
