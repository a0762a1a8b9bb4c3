"""Laplace's method for the coefficients, which is how lme4 and glmmTMB define the likelihood."""

from collections.abc import Sequence

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.multilevel.conditional import Conditional, Given, Sites, Slopes
from whichmodel.models.multilevel.layers import Layers
from whichmodel.models.observations import Observations
from whichmodel.numerics.differences import moved
from whichmodel.numerics.mixed.columns import Columns

_MOST_STEPS, _MOST_HALVINGS = 50, 30
SETTLED = 1e-12  # A squared step, in sds.
_STEP = 3e-3  # For third derivatives.


class Laplace(Conditional):
    """For a family with one peak. Its sites touch the likelihood at the mode."""

    @classmethod
    def at_mode(
        cls,
        columns: Columns,
        observations: Observations,
        given: Given,
        start: Sites,
        tolerance: float = SETTLED,
    ) -> "Laplace":
        def heights(effects: Floats, mean: Floats) -> Floats:
            return observations.log_likelihood(*given.predictors(mean)).sum(1) - (effects**2).sum(1) / 2

        found = cls(columns, observations, given, start)
        if not np.isfinite(height := heights(found.effects, found.mean)).all():
            found = cls(columns, observations, given, Sites.first(observations, given.extras, given.layers))
            height = heights(found.effects, found.mean)
        effects, mean = found.effects, found.mean
        for _ in range(_MOST_STEPS):
            found = cls._around(columns, observations, given, mean)
            step, move = found.effects - effects, found.mean - mean
            gain = (step**2).sum(1) + (found.sites.weight * move**2).sum(1)
            if not (gain > tolerance).any():
                break
            for _ in range(_MOST_HALVINGS):
                higher = heights(effects + step, mean + move)
                if not (fallen := (gain > 1e-4) & ~(higher > height)).any():
                    break
                step[fallen], move[fallen] = step[fallen] / 2, move[fallen] / 2
            effects, mean, height = effects + step, mean + move, higher
        return found

    @classmethod
    def _around(cls, columns: Columns, observations: Observations, given: Given, mean: Floats) -> "Laplace":
        """Rows may curve upwards, as a zero does that may be structural, unless they leave no peak."""
        predictors, layers = given.predictors(mean), given.layers
        slope = layers.joined(
            [each for i, each in enumerate(observations.gradient(*predictors)) if i in layers.latent]
        )
        weight = layer_weights(observations, predictors, layers)
        found = cls(columns, observations, given, Sites(weight, slope, mean))
        if (peaked := np.isfinite(found.factorisation.log_determinant)).all():
            return found
        weight = np.where(
            peaked[:, None], weight, layer_weights(observations, predictors, layers, concave=True)
        )
        return cls(columns, observations, given, Sites(weight, slope, mean))

    def slopes(self) -> Slopes:
        """The determinant changes with the mode too, and one more solve finds what that adds."""
        observations, layers, predictors = (
            self.observations,
            self.given.layers,
            self.given.predictors(self.mean),
        )

        def of_determinant(index: int) -> Floats:
            step = _STEP if index else _STEP / np.sqrt(observations.bending(*predictors))
            before, after = (
                layer_weights(observations, moved(predictors, index, by), layers) for by in (-step, step)
            )
            return (self.variance * (before - after)).reshape(len(self.mean), -1, layers.count).sum(2) / (
                4 * step
            )

        pulls = [of_determinant(index) for index in range(len(predictors))]
        adjoint = self.factorisation.solve(
            self.columns.gathered(layers.joined([pulls[i] for i in layers.latent]))
        )
        shifts = layers.split(self.columns.at(self.given.roots.times(adjoint)))
        curvature, totals = observations.curvature(*predictors), observations.gradient(*predictors)
        for index, pull in enumerate(pulls):
            crossed = (curvature[min(i, index), max(i, index)] for i in layers.latent)
            totals[index] = totals[index] + pull - sum(map(np.multiply, shifts, crossed))
        by_extras = self.given.gathered(totals[layers.locations :])
        return self._slopes(by_extras, layers.joined(totals[: layers.locations]), adjoint)


def layer_weights(
    observations: Observations, predictors: Sequence[Floats], layers: Layers, concave: bool = False
) -> Floats:
    if layers.several:
        return layers.weights(observations.curvature(*predictors), concave)
    weight = observations.location_curvature(*predictors)
    return np.maximum(weight, 0) if concave else weight


def touching(observations: Observations, eta: Floats, extras: list[Floats]) -> Sites:
    """A site is never convex."""
    weight = np.maximum(observations.location_curvature(eta, *extras), 0)
    return Sites(weight, observations.gradient(eta, *extras)[0], eta)
