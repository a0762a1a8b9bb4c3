"""The evidence of a model with its draws."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import hypot

import numpy as np

from whichmodel.adapters.density import priors
from whichmodel.adapters.density.base import Free
from whichmodel.adapters.density.draws import DensityDraws
from whichmodel.adapters.fit import StoredEvidence
from whichmodel.core.arrays import Floats
from whichmodel.core.errors import Undefined
from whichmodel.core.sampling import Estimate
from whichmodel.core.wording import listed
from whichmodel.numerics.bridge import bridge_sampling
from whichmodel.numerics.reweighting import log_evidence_ratio


class DensityEvidence(StoredEvidence):
    """The sampler's own estimate where it has one, and else bridge sampling."""

    _draws: DensityDraws

    def log_evidence(self) -> Estimate:
        self.require_all_variables()
        known, density = self._draws.stored.evidence, self._draws.stored.density
        # A sampler that starts from the prior's draws needs only the likelihood's constant.
        if reason := self._unnormalised if known is None else density.improper(list(density.rows)):
            raise Undefined(f"There is no evidence, since {reason}. Use proper priors alone.", "no_evidence")
        found = (
            known if known and not self._draws.rounded else self._bridged
        )  # A sampler's is of the density.
        if names := density.handwritten():
            doubt = f"the density of {listed(names)} is custom code, which may lack its normalising constant"
            return replace(found, reliable=False, doubt=doubt)
        return found

    def by_width(self, widths: Sequence[float]) -> list[float]:
        if self._unnormalised:
            return super().by_width(widths)
        unscored = self.log_evidence().value - (self._ratio(None).value if self._draws.rounded else 0)
        ratios = map(self._ratio, widths)
        return [unscored + ratio.value if ratio.reliable else np.nan for ratio in ratios]

    def point_null(self, parameter: str, value: float) -> Estimate:
        return priors.log_density_ratio(self._draws.density, parameter, value)

    @property
    def _unnormalised(self) -> str | None:
        density = self._draws.stored.density
        return priors.unnormalised(density, [*density.natural, *density.rows])

    @cached_property
    def _to_widen(self) -> list[Free]:
        return priors.to_widen(self._draws.density)

    @cached_property
    def _bridged(self) -> Estimate:
        density = self._draws.density
        rng = np.random.default_rng(density.seed)
        found = bridge_sampling(density.points, density.log_density, chains=density.chains, rng=rng)
        if not self._draws.rounded:
            return found
        ratio = self._ratio(None)
        reliable = found.reliable and ratio.reliable
        return replace(
            found, value=found.value + ratio.value, se=hypot(found.se, ratio.se), reliable=reliable
        )

    def _ratio(self, width: float | None) -> Estimate:
        """Of the evidence as it is scored, and with priors this wide, to that of the model as sampled."""
        density, joint = self._draws.density, self._draws.joint()
        fitted = density.log_density if width is None else priors.widened(density, self._to_widen, width)
        blocks = np.array_split(np.arange(density.cost), 1 + density.cost // 2048)

        def as_scored(at: Floats) -> Floats:
            if joint.scored is None:
                return fitted(at)
            return fitted(at) + sum(
                (joint.scored(at, b) - joint.log_likelihood(at, b)).sum(1) for b in blocks
            )

        return log_evidence_ratio(density.points, density.at_points, as_scored, chains=density.chains)
