"""What every source of posterior draws is read into."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.facets import Fit
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.sampling import Estimate, Trace
from whichmodel.core.target import Target

if TYPE_CHECKING:
    from whichmodel.formulas.transform import Transform

Replicates = Callable[[Ints, Ints], Floats]  # New responses, for these draws × these rows.
LOG_DENSITY = "the log density"  # The name in a trace of the sampler's own total.


@dataclass(frozen=True, eq=False)
class Observed:
    """One observed variable. Its log-likelihood is `computed` from the model, or else was stored.

    `distribution` is its name in the library. The variable may be a `transform` of the target's values.
    """

    target: Target
    log_likelihood: Callable[[], LogLikelihood]
    replicates: Replicates | None = None
    computed: bool = False
    distribution: str = ""
    transform: "Transform | None" = None

    def edges(self) -> Floats:
        """Of y ± ½, on the scale that was modelled."""
        edges = np.add.outer([-0.5, 0.5], np.asarray(self.target.values, np.float64))
        return edges if self.transform is None else np.sort(self.transform.forward(edges), axis=0)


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
    jacobian: float = 0.0
