"""A multilevel fit's maximum likelihood, refits, draws and groups."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from whichmodel.core.arrays import Floats, Ints, Rows
from whichmodel.core.errors import Undefined
from whichmodel.core.facets import DirectLoo, Groups, Maximum, PosteriorDraws, Refits
from whichmodel.core.folds import Split
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.predictive import Predictive
from whichmodel.core.progress import track
from whichmodel.core.sampling import Trace
from whichmodel.models.facets.likelihood import RegressionLikelihood, residual_slopes
from whichmodel.models.facets.refits import note_unseen, written_coefficients
from whichmodel.models.multilevel.folds import MultilevelFold
from whichmodel.models.multilevel.parameters import of_variances
from whichmodel.models.multilevel.state import MultilevelState, maximum_of
from whichmodel.models.naming import named
from whichmodel.models.posteriors.base import CHAINS


class MultilevelLikelihood(RegressionLikelihood):
    """Each variance and correlation is a parameter, and no group's effect is."""

    def __init__(self, state: MultilevelState) -> None:
        super().__init__(state.plain)
        self._own = state
        self.n_params += sum(each.size for each in state.layout.covariances(1.0, state.plain.stated))

    def maximum(self) -> Maximum:
        found, observations = self._own.maximum, self._own.model.table
        return Maximum(found.propagated(observations.scored) if observations.rescored else found.log_lik)

    def size(self) -> float:
        return self.n_params + float(self._own.bends_learned.sum())

    def _at_centre(self) -> list[Floats]:
        """With each group's own effects."""
        fit = self._own.model.posterior.mode.fit
        return [each[0] for each in fit.given.predictors(fit.mean)]

    def residuals(self) -> Floats:
        fit = self._own.model.posterior.mode.fit
        if fit.given.layers.several:
            return residual_slopes(fit.observations, self._at_centre())
        return fit.sites.slope_at(fit.mean)[0]


class MultilevelRefits(Refits):
    def __init__(self, state: MultilevelState) -> None:
        self._state = state

    def predict(self, splits: Sequence[Split]) -> Iterator[Predictive]:
        plain = self._state.plain
        for split in track(splits, "fold"):
            yield MultilevelFold(self._state.model.fold(split), partial(plain.rng, f"crps {split.test[0]}"))
        note_unseen(plain, splits)

    def leave_one_out(self) -> DirectLoo:
        return self._state.loo

    def coefficients(self, split: Split) -> dict[str, float]:
        whole, fold = self._state.plain.training, self._state.model.under_default_priors().fold(split)
        try:
            return written_coefficients(whole, fold.plain.training, maximum_of(fold).parameters)
        except Undefined:
            return written_coefficients(whole, fold.plain.training, None)


class MultilevelDraws(PosteriorDraws):
    def __init__(self, state: MultilevelState) -> None:
        self._state = state

    def log_likelihood(self) -> LogLikelihood:
        every, table = np.arange(len(self._state.draws.points)), self._state.model.table

        def block(rows: slice) -> Floats:
            return table.take(rows).log_likelihood(*self._predictors(every, rows))

        return LogLikelihood(block, len(every), len(table), CHAINS)

    def replicate(self, draws: Ints, rows: Rows, rng: np.random.Generator) -> Floats:
        return self._state.model.table.take(rows).replicate(rng, *self._predictors(draws, rows))

    def trace(self) -> Trace:
        draws, state = self._state.draws, self._state
        values = named(
            state.plain.training,
            state.model.coefficients.basis,
            np.hstack([draws.fixed, state.model.extra_parameters(draws.extras)]),
            of_variances(state.layout, draws.roots),
        )
        return Trace({name: own.reshape(CHAINS, -1) for name, own in values.items()}, "quadrature", True)

    def _predictors(self, draws: Ints, rows: Rows) -> list[Floats]:
        return self._state.draws.of_training_rows(draws, rows, self._state.plain.rng("new groups"))


class MultilevelGroups(Groups):
    def __init__(self, state: MultilevelState) -> None:
        self._state, self.factors = state, state.layout.factors

    def replicate(self, factor: str, draws: Ints, rows: Ints, rng: np.random.Generator) -> Floats:
        """The groups that are nested in it are new too."""
        terms = self._state.layout.terms
        outer = next(term.grouped for term in terms if term.factor == factor)
        afresh = [index for index, term in enumerate(terms) if term.grouped.parents_in(outer) is not None]
        predictors = self._state.loo.simulated.of_training_rows(draws, rows, rng, afresh)
        return self._state.model.table.take(rows).replicate(rng, *predictors)
