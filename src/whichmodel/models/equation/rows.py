"""An equation's predictions: of a known group by its own effects, and of a new one by their population."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import Undefined
from whichmodel.core.predictive import Integrated
from whichmodel.models.equation.coefficients import Coefficients, GroupRows
from whichmodel.models.equation.drawn import DrawnRows
from whichmodel.models.equation.moments import Moments
from whichmodel.models.equation.new_groups import mean_over_effects, over_effects, over_joint_effects
from whichmodel.models.families.zeros import ExtraZeros
from whichmodel.models.observations import Observations
from whichmodel.models.predictor import Predictor
from whichmodel.numerics.row_matrices import cholesky
from whichmodel.numerics.special import logistic
from whichmodel.prediction.quantiles import of_response

# Under a log link, the far tail of a poorly known sd would make a new group's mean infinite.
_WIDEST_SHARE = 0.975
_DRAWS_OF_CHANCES, _BATCHES = 2000, 20
_NARROW = 0.1  # On a log or logit scale, a posterior with a smaller sd has no skew to speak of.


@dataclass(eq=False)
class EquationRows(DrawnRows):
    observations: Observations
    columns: Sequence[Predictor]
    groups: Sequence[GroupRows]
    coefficients: Coefficients

    def predictors(self, count: int, rng: np.random.Generator) -> list[Floats]:
        return self._with_new_groups(which := self._spaced(count), self._known(which), rng)

    def chances(self) -> Floats:
        count = _DRAWS_OF_CHANCES // (
            10 if any(len(term.effects.predictors) > 1 for term in self._new) else 1
        )
        batches = np.split(self._spaced(count), _BATCHES)  # Each draw of a new group takes many nodes.
        return np.mean([self._chances(some).mean(0) for some in batches], axis=0)

    def chance_draws(self, count: int) -> Floats:
        return self._chances(self._spaced(count))

    def median_draws(self, count: int) -> Floats:
        centre = np.array(np.broadcast_arrays(*self._known(self._spaced(count)))).reshape(
            len(self.columns), -1
        )
        observations = self.observations.take(np.tile(np.arange(len(self.observations)), count))
        with np.errstate(all="ignore"):
            known = Moments.of(observations, centre, np.zeros((len(centre), *centre.shape)))
            return of_response([known.spread], np.ones(1), [0.5]).reshape(count, -1)

    def draws(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The mean for a new group is that over all groups."""
        known = self._known(which := self._spaced(count))
        try:
            means = self._over_new_groups(which, known, chances=False)
        except Undefined:
            means = np.full_like(known[0], np.nan)
        return self._where_possible(means, self._with_new_groups(which, known, rng), rng)

    def integrated(self) -> list[tuple[Integrated, float]]:
        centre, covariance, loadings = self.coefficients.moments(self.columns, self.groups)
        variance = np.maximum(covariance[0, 0], 1e-300)
        covariance[range(len(centre)), range(len(centre))] *= 1 + 1e-9  # Rounding must not leave it no root.
        root = cholesky(covariance)
        if self._has_one_zi:
            centre[-1], sd = _two_points(self.coefficients.draws[-1])
            root[-1] *= sd / np.sqrt(covariance[-1, -1])
        new, new_error, variance_error = self._of_new_groups(variance)
        moments = Moments.of(self.observations, centre, root, new, new_error)
        return [(replace(moments, skew=self._skew(loadings, variance), variance_error=variance_error), 1.0)]

    def _skew(self, loadings: Floats, variance: Floats) -> Floats:
        skew = np.zeros(len(variance))
        if not (self.coefficients.symmetric or self.groups):
            wide = np.flatnonzero(variance > _NARROW**2 * (not self.observations.bends_with_spread))
            skew[wide] = self.coefficients.third_moments(loadings[wide]) / variance[wide] ** 1.5
        return skew

    def _of_new_groups(self, variance: Floats) -> tuple[Floats, Floats, Floats]:
        """What they add to the `variance`, the relative error of its root, and `Moments.variance_error`."""
        added, of_added, of_known = np.zeros((3, len(variance)))
        for term in self._new:
            effects, error = term.effects, term.effects.sizes.std()
            covariance = (effects.roots @ effects.roots.mT).mean(0)
            own = np.vecdot(term.matrix @ covariance, term.matrix) * term.is_new
            added, of_added = added + own, np.hypot(of_added, own * error)
            # The mean of the fitted groups' effects is part of what is unknown of the fixed terms.
            of_known = np.hypot(of_known, 2 * error * np.minimum(own / effects.count / variance, 1))
            of_known[term.is_new & (list(effects.predictors) != [0])] = np.inf
        return added, of_added / np.maximum(added, 1e-300), of_known

    def simulate_at_centre(self, rng: np.random.Generator) -> Floats:
        """At the posterior mean. Every group gets new effects, whose covariance is of the median size."""
        draws = self.coefficients.draws
        predictors = [own.at(each.mean(0)[None]) for own, each in zip(self.columns, draws, strict=True)]
        for term in self.groups:
            effects, sizes = term.effects, term.effects.sizes
            variances, axes = np.linalg.eigh(
                (effects.roots @ effects.roots.mT / sizes[:, None, None] ** 2).mean(0)
            )
            root = np.median(sizes) * axes * np.sqrt(np.maximum(variances, 0))
            _add_new(predictors, GroupRows(effects, term.matrix, term.codes + effects.count), root[None], rng)
        return self.observations.simulate(rng, *predictors)[0]

    @property
    def _new(self) -> list[GroupRows]:
        return [term for term in self.groups if term.is_new.any()]

    def _chances(self, which: Ints) -> Floats:
        return np.moveaxis(self._over_new_groups(which, self._known(which), chances=True), 0, -1)

    @property
    def _has_one_zi(self) -> bool:
        varies = any(len(self.columns) - 1 in term.effects.predictors for term in self.groups)
        return isinstance(self.observations.family, ExtraZeros) and self.columns[-1].constant and not varies

    def _spaced(self, count: int) -> Ints:
        return np.arange(count) * len(self.coefficients) // count

    def _known(self, which: Ints) -> list[Floats]:
        found = [own.at(each[which]) for own, each in zip(self.columns, self.coefficients.draws, strict=True)]
        for term in (term for term in self.groups if not term.is_new.all()):
            effects, (matrix, codes) = term.effects, term.known
            groups, places = np.unique(codes, return_inverse=True)
            drawn = effects.means[:, :, groups, None] + effects.deviations[:, :, groups][..., which]
            for index, own in zip(effects.predictors, drawn.mT, strict=True):
                found[index] = found[index] + _by_row(own, places, matrix)
        return found

    def _with_new_groups(self, which: Ints, known: list[Floats], rng: np.random.Generator) -> list[Floats]:
        predictors = list(known)
        for term in self._new:
            _add_new(predictors, term, term.effects.roots[which], rng)
        return predictors

    def _over_new_groups(self, which: Ints, known: list[Floats], chances: bool) -> Floats:
        """Those of the classes, or else the mean."""
        latent = sorted({index for term in self._new for index in term.effects.predictors})
        covariance = np.zeros((len(latent), len(latent), *known[0].shape))
        for term in self._new:
            effects, own = term.effects, [latent.index(index) for index in term.effects.predictors]
            shrinkage = np.minimum(np.quantile(effects.sizes, _WIDEST_SHARE) / effects.sizes[which], 1)
            variances = term.variances(effects.roots[which] * shrinkage[:, None, None])
            covariance[np.ix_(own, own)] += np.multiply.outer(effects.mixing @ effects.mixing.T, variances)
        function = self.observations.chances if chances else self.observations.mean
        if latent != [0]:
            return over_joint_effects(function, known, latent, covariance) if latent else function(*known)
        sd = np.sqrt(covariance[0, 0])
        return (
            over_effects(function, known, sd) if chances else mean_over_effects(self.observations, known, sd)
        )


def _two_points(log_odds: Floats) -> tuple[float, float]:
    """The centre and sd whose two points give a chance its mean and about its sd, whatever its skew."""
    chances = logistic(log_odds)
    mean = float(chances.mean())
    low, high = logit(mean + np.array([-1, 1]) * min(float(chances.std()), 0.9 * min(mean, 1 - mean)))
    return (low + high) / 2, (high - low) / 2


def _add_new(predictors: list[Floats], term: GroupRows, roots: Floats, rng: np.random.Generator) -> None:
    """The rows of one new group share its effects."""
    groups, places = np.unique(np.where(term.is_new, term.codes, -1), return_inverse=True)
    mixing, matrix = term.effects.mixing, term.matrix * term.is_new[:, None]
    copies = roots @ rng.standard_normal((mixing.shape[1], *roots.shape[:2], len(groups)))
    for index, own in zip(term.effects.predictors, np.tensordot(mixing, copies, 1), strict=True):
        predictors[index] = predictors[index] + _by_row(own.swapaxes(0, 1), places, matrix)


def _by_row(effects: Floats, places: Ints, matrix: Floats) -> Floats:
    """Draws × rows, from effects × draws × groups."""
    parts = (own.take(places, axis=1) * column for own, column in zip(effects, matrix.T, strict=True))
    return sum(parts, np.zeros(()))
