"""What every source of posterior draws is read into."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from whichmodel.core.facets import Fit
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.sampling import Estimate, Trace
from whichmodel.core.target import Target

Lazy = Callable[[], LogLikelihood]
LOG_DENSITY = "the log density"  # The name in a trace of the sampler's own total.


@dataclass(frozen=True, eq=False)
class Observed:
    """One observed variable. `replicates` are its predictive draws, read in blocks like a log-likelihood."""

    target: Target
    log_likelihood: Lazy
    replicates: Lazy | None = None


@dataclass(frozen=True, eq=False)
class Stored:
    """`chained` says that the draws come in chains, and `trace` gives their parameters if any are stored.

    `groups` are the stored variables by ArviZ's group names. `model` and its `density` come if given, and
    `fit_class` is then the kind of fit that uses them.
    """

    library: str
    variables: Mapping[str, Observed]
    chained: bool = True
    trace: Callable[[], Trace] | None = None
    evidence: Estimate | None = None
    groups: Mapping[str, Any] = field(default_factory=dict)
    model: Any = None
    density: Any = None
    fit_class: Callable[..., Fit] | None = None
