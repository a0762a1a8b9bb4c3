"""Each way of weighting the models of a comparison, by name."""

import numpy as np

from whichmodel.core.errors import InputError
from whichmodel.core.quantities import AIC
from whichmodel.core.wording import listed, suggestion
from whichmodel.decide.scoreboard import Scoreboard
from whichmodel.decide.units import Units
from whichmodel.decide.weights import akaike, pseudo_bma, pseudo_bma_bootstrap
from whichmodel.numerics.stacking import stack

DEFAULT = "regularised"
METHODS = (DEFAULT, "stacking", "pseudo-bma", "pseudo-bma+", "akaike", "probability")


def weights_by(method: str, board: Scoreboard, rng: np.random.Generator) -> dict[str, float]:
    """The default ones are empty where no model is recommended."""
    if method not in METHODS:
        raise InputError(f"There are no weights called {method!r}. {suggestion(str(method), METHODS)}")
    if method == "probability":
        if board.goal != "identify":
            raise InputError("Posterior probabilities come from the evidence. Compare with goal='identify'.")
        return board.decision.probabilities
    if method == "akaike":
        aic = board.record.column(AIC.key)
        if missing := [name for name in board.record.models if name not in aic]:
            raise InputError(
                f"{listed(missing)} has no AIC, so there are no Akaike weights. Use the default."
            )
        return dict(zip(aic, akaike(list(aic.values())), strict=True))
    basis, decision = board.predictive_basis, board.by_prediction
    if method == DEFAULT and basis and basis.is_error and decision:  # An error gives no weights to pool by.
        chosen = decision.recommended
        return {name: float(name == chosen) for name in decision.behind} if chosen else {}
    if basis is None or decision is None or basis.is_error:
        raise InputError(
            f"The {method} weights need a held-out log score from every model. Give your own weights."
        )
    if method == DEFAULT:
        return decision.average.weights if decision.average else {}
    if basis.ranks.scale == "deviance":
        raise InputError(
            f"The {method} weights need a ranking on held-out scores. Use basis loo, or the default weights."
        )
    scores = board.record.pointwise(basis)
    rows = np.array(list(scores.values()))
    tested = ~np.isnan(rows[0])
    if method == "stacking":
        return dict(zip(scores, stack(rows[:, tested].T), strict=True))
    sums = Units.of(board.record.folds).take(tested).sums(rows[:, tested]).T
    found = pseudo_bma(sums) if method == "pseudo-bma" else pseudo_bma_bootstrap(sums, rng)
    return dict(zip(scores, found, strict=True))
