"""Laplace's method for the coefficients of one fit, which is how lme4 and glmmTMB define the likelihood."""

import numpy as np

from whichmodel.core.arrays import Floats
from whichmodel.models.multilevel.conditional import Conditional, Given, Sites, Slopes
from whichmodel.models.observations import Observations
from whichmodel.numerics.mixed.columns import Columns

_MOST_STEPS, _MOST_HALVINGS = 50, 30
_SETTLED = 1e-12  # A squared step, in sds.
_STEP = 1e-3  # For third derivatives.


class Laplace(Conditional):
    """For a family that is log-concave. Its sites touch the likelihood at the mode."""

    @classmethod
    def at_mode(cls, columns: Columns, observations: Observations, given: Given, start: Sites) -> "Laplace":
        def height(effects: Floats, mean: Floats) -> float:
            return float(observations.log_likelihood(mean, *given.extras).sum() - (effects**2).sum() / 2)

        found = cls(columns, observations, given, start)
        effects, mean = found.effects, found.mean
        for _ in range(_MOST_STEPS):
            found = cls(columns, observations, given, touching(observations, mean, given.extras))
            step, move, before = found.effects - effects, found.mean - mean, height(effects, mean)
            if not (gain := (step**2).sum() + (found.sites.weight * move**2).sum()) > _SETTLED:
                break
            shares = (0.5**halvings for halvings in range(_MOST_HALVINGS))
            share = next(
                (s for s in shares if gain < 0.01 or height(effects + s * step, mean + s * move) > before), 0
            )
            effects, mean = effects + share * step, mean + share * move
        return found

    def slopes(self) -> Slopes:
        """The determinant changes with the mode too, and one more solve finds what that adds."""
        observations, extras = self.observations, self.given.extras
        predictors = [self.mean, *extras]

        def of_determinant(index: int) -> Floats:
            moved = (
                [*predictors[:index], predictors[index] + by, *predictors[index + 1 :]]
                for by in (-_STEP, _STEP)
            )
            before, after = (observations.location_curvature(*each) for each in moved)
            return self.variance * (before - after) / (4 * _STEP)

        by_mean, *by_extras = observations.gradient(*predictors)
        adjoint = self.factorisation.solve(self.columns.gathered(pull := of_determinant(0)))
        shift, curvature = (
            self.columns.at(self.given.roots.times(adjoint)),
            observations.curvature(*predictors),
        )
        totals = [
            (direct + of_determinant(index) - shift * curvature[0, index]).sum()
            for index, direct in enumerate(by_extras, 1)
        ]
        return self._slopes(np.array([totals]), by_mean + pull - shift * curvature[0, 0], adjoint)


def touching(observations: Observations, eta: Floats, extras: list[Floats]) -> Sites:
    """A site is never convex."""
    weight = np.maximum(observations.location_curvature(eta, *extras), 0)
    return Sites(weight, observations.gradient(eta, *extras)[0], eta)
