"""What the facets of one built-in fit share: the model on all its rows, its draws and its findings."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from whichmodel.core.findings import Finding
from whichmodel.models.posteriors.base import Inference, Sample
from whichmodel.models.posteriors.general import GeneralPosterior
from whichmodel.models.posteriors.nuts import sample_nuts
from whichmodel.models.regression import Regression
from whichmodel.models.stated import Stated
from whichmodel.models.training import Training

# A design with more cells than this is made again when it is needed, and not kept.
_MOST_KEPT = 500_000


@dataclass(eq=False)
class State:
    training: Training
    stated: Stated
    nuts: bool
    draws: int
    seed: int
    findings: list[Finding] = field(default_factory=list)
    hurried: bool = False

    @cached_property
    def regression(self) -> Regression:
        return Regression(self.training, self.stated)

    @property
    def posterior(self) -> Inference:
        return self.regression.posterior

    @cached_property
    def sample(self) -> Sample:
        posterior, draws, rng = self.posterior, self.draws, self.rng("posterior")
        if not self.nuts:
            return posterior.sample(draws, rng)
        if isinstance(posterior, GeneralPosterior):
            return sample_nuts(posterior.density, posterior.peak, draws, rng)
        peak = posterior.density.smoothed().peak(posterior.coordinates.rough_points())
        return sample_nuts(posterior.density, peak, draws, rng)

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream for each purpose, so that no result depends on what was computed before it."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def note(self, finding: Finding) -> None:
        if finding not in self.findings:
            self.findings.append(finding)

    def release(self) -> None:
        if self.training.count * len(self.training.columns) > _MOST_KEPT:
            self.training.release()
            self.regression.release()
