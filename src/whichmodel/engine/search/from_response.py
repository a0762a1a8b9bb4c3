"""The search from a response alone: a formula to read, and an average of shrunk models to predict with."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from whichmodel.core.errors import InputError
from whichmodel.core.folds import Split
from whichmodel.core.progress import track
from whichmodel.engine.holdout import Holdout
from whichmodel.engine.search.criterion import SearchBasis
from whichmodel.engine.search.dictionary import dictionary_of, group_term
from whichmodel.engine.search.explore import Reach
from whichmodel.engine.search.families import LOG_NORMAL_MEAN, Families
from whichmodel.engine.search.found import Found, Leader, Searcher
from whichmodel.engine.search.held_out import Trial
from whichmodel.engine.search.screening import MOST_FIXED_LEVELS
from whichmodel.engine.search.structure import Structure
from whichmodel.engine.search.subsets import best_subsets
from whichmodel.engine.search.working import working_scorer
from whichmodel.formulas.formula import Formula
from whichmodel.models.fit import RegressionFit
from whichmodel.models.model import Model
from whichmodel.models.observations import Observations
from whichmodel.models.shrunk.average import Average, weights_of
from whichmodel.models.shrunk.inputs import Inputs
from whichmodel.models.shrunk.members import HeldOutScores, Member, scores_of
from whichmodel.models.shrunk.regression import BlockValues
from whichmodel.numerics.blocks import blas_threads, usable_cores

_FOLDS = 5
_LONG = 5000  # Rows. With fewer, threads cost the linear algebra more than they save.
# Beside the winner, leaders are compared until their smooths have this many rows in all: those are slow.
_MOST_SMOOTHED_ROWS = 4000
_RUNNERS_UP = 3
_CHOSEN = "the chosen terms"


@dataclass(frozen=True, eq=False)
class ResponseSearch(Searcher):
    """`base` has the response and any terms to keep. `groups` are columns that can only be group terms."""

    base: Formula
    predictors: Sequence[str]
    groups: Sequence[str]
    families: Families
    basis: SearchBasis
    seed: int
    folds = _FOLDS

    def baselines(self, family: str | None) -> list[Model]:
        """One in a family of counts puts the other models on the average's measure."""
        return [
            Model(self.base.text, name)
            for name in (family or self.families.plausible[0], *self.families.plausible)
        ]

    def __call__(self, table: pd.DataFrame, holdout: Holdout, reach: Reach) -> Found:
        with blas_threads(1 if len(table) < _LONG else usable_cores()):
            return self._search(table, holdout, reach)

    def _search(self, table: pd.DataFrame, holdout: Holdout, reach: Reach) -> Found:
        response = self.base.response(table)
        observed = {name: self.families.observations(response, name) for name in self.families.all}
        structure = self._structure(table, [observed[name] for name in self.families.plausible])
        additive, space = structure.additive, dictionary_of(structure, self.base, table)
        rich = structure.fit(additive.observations, structure.rich_blocks, additive) or additive
        base = Model(space.formula(space.nothing), additive.family).bind(table, self.seed)
        scorer = working_scorer(space, rich, table, base.maximum_likelihood.n_params)
        trial = Trial(table, holdout, self.seed, self.basis.quantity)
        explored, design_effect = best_subsets(
            space, scorer, base, self.basis, trial, replace(reach, bounded=False)
        )

        blocks = [*space.shrunk(explored.best), *structure.groups]
        chosen = structure.in_each_family(list(observed.values()), blocks)
        totals = {
            n: fit.held_out().log_densities.sum() - self.families.handicap(observed[n])
            for n, fit in chosen.items()
        }
        family = max(totals, key=totals.__getitem__, default=additive.family)
        members = dict(self._members(structure, rich, observed, family))
        members |= {f"{_CHOSEN} [{family}]": chosen[family]} if chosen else {}
        charge = float(space.log_rivals(explored.best[None])[0])
        return Found(
            space,
            replace(explored, exact=False),
            family,
            {name: float(total - totals[family]) for name, total in totals.items() if name != family},
            design_effect,
            self._average(structure.inputs, members, _inner_splits(base, holdout, table), charge),
            {
                group_term(b): share
                for b, share in structure.group_importance.items()
                if not structure.implies(b)
            },
        )

    def _structure(self, table: pd.DataFrame, families: Sequence[Observations]) -> Structure:
        """A column of whole numbers may turn out to hold the codes of groups."""

        def learned(groups: Sequence[str]) -> Structure:
            inputs = Inputs(table, self.predictors, groups, self.base.design(table))
            return Structure(
                inputs, BlockValues(inputs.read(table)), families, np.random.default_rng(self.seed)
            )

        first = learned(self.groups)
        whole = [
            name
            for name, amount in first.inputs.amounts.items()
            if MOST_FIXED_LEVELS < amount.distinct <= len(table) / 2 and name not in self.groups
            if table[name].dtype.kind in "fiu" and not (table[name] % 1).any()
        ]
        return learned([*self.groups, *codes]) if (codes := first.codes_among(whole)) else first

    def _members(
        self, structure: Structure, rich: Member, observed: Mapping[str, Observations], family: str
    ) -> Iterator[tuple[str, Member]]:
        """Straight and flexible, in each family that could give the best mean or the best distribution."""
        names = [
            name
            for name in dict.fromkeys([*self.families.plausible, LOG_NORMAL_MEAN, family])
            if name in observed
        ]
        for name in track(names, "member"):
            if (straight := structure.fit(observed[name], structure.straight_blocks)) is None:
                continue
            yield f"straight lines [{name}]", straight
            # With heavy tails, a flexible model would follow some rows exactly and call the rest outliers.
            if len(structure.rich_blocks) > len(structure.straight_blocks) and name != "student":
                start = structure.additives.get(name, straight)
                flexible = (
                    rich
                    if name == rich.family
                    else structure.fit(observed[name], structure.rich_blocks, start)
                )
                yield from [(f"curves and interactions [{name}]", flexible)] if flexible else []

    def _average(
        self, inputs: Inputs, members: Mapping[str, Member], splits: Sequence[Split] | None, charge: float
    ) -> Average:
        """The chosen terms pay the `charge` for having been picked on the rows that score them."""
        scores = {name: member.held_out(splits) for name, member in members.items()}
        for name in (name for name in scores if name.startswith(_CHOSEN)):
            share = charge / len(scores[name].errors)
            scores[name] = HeldOutScores(
                scores[name].log_densities - share, scores[name].errors * np.exp(2 * share)
            )
        weights = dict(zip(members, weights_of(list(scores.values())).tolist(), strict=True))
        used = [name for name in sorted(weights, key=weights.__getitem__, reverse=True) if weights[name]]
        return Average(
            inputs, {name: members[name] for name in used}, {name: weights[name] for name in used}, self.base
        )

    def leaders(self, found: Found, rows: int) -> list[Leader]:
        """The winner, its best other family, the runners-up, and the best with no curve or interaction."""
        space, explored = found.space, found.explored
        other = max(found.families, key=found.families.__getitem__, default=None)
        rivals = [found.leader(explored.best, found.families[other], other)] if other else []
        rivals += found.leading(1 + _RUNNERS_UP)[1:]
        straight = np.where(explored.subsets[:, space.has_parents].any(1), -np.inf, explored.scores)
        plainer = found.leader(
            explored.subsets[straight.argmax()], float(straight.max() - explored.scores.max())
        )
        leaders, smoothed = [found.winner], 0
        for rival in rivals:
            smoothed += max(rows, 300) * sum(term.startswith("s(") for term in rival.terms)
            leaders += [rival] * (smoothed <= _MOST_SMOOTHED_ROWS)
        return [*leaders, plainer]

    def score_average(self, found: Found, table: pd.DataFrame, split: Split) -> HeldOutScores | None:
        """None where the training rows lack a class, or the test rows cannot be read."""
        assert found.average is not None
        response, observed = self.base.response(table), {}
        for member in found.average.members.values():
            whole, own = self.families.observations(response, member.family), member.observations
            if own.classes and whole.classes and own.classes.labels != whole.classes.labels:
                return None
            observed[member.family] = replace(whole.take(split.test), family=own.family)
        try:
            rows = found.average.held_out(table.take(split.test), observed)
        except InputError:
            return None
        return scores_of(rows, next(iter(observed.values())).values)


def _inner_splits(base: RegressionFit, holdout: Holdout, table: pd.DataFrame) -> Sequence[Split] | None:
    """None where single rows may be left out."""
    if holdout.group is None and holdout.time is None:
        return None
    return holdout.folds(base.target, table, base.state.seed).splits
