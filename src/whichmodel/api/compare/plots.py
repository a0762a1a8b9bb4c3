"""The figures of a comparison. They gather the numbers, and `present.figures` draws them."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from whichmodel.api.compare import check_plots, curves, survival_curves
from whichmodel.api.compare.analysis import Analysis
from whichmodel.api.compare.multilevel import multilevel_fits
from whichmodel.api.compare.sweeps import by_size, find_sweep
from whichmodel.checks.shapes import densities
from whichmodel.checks.statistics import Statistics
from whichmodel.core.arrays import Floats, Names
from whichmodel.core.errors import InputError
from whichmodel.core.facets import NewRows
from whichmodel.core.quantities import AIC, BIC, LOG_SCORE, QUANTITIES, SQUARED_ERROR
from whichmodel.core.wording import listed, suggestion
from whichmodel.models.fit import RegressionFit
from whichmodel.present.figures import effects, posteriors, rows, standings, survival, sweeps
from whichmodel.tables.columns import find_column

MOST_RANKED = 10
MOST_CURVES = 3
MOST_PARAMETERS = 6
_MOST_LINES = 4


class ComparisonPlots:
    """Each method returns a Matplotlib figure. Those with one panel can draw on a given `ax`.

    `model` defaults to the recommended one, and `models` to that and the best few others.
    """

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._bound, self._table = analysis, analysis.bound, analysis.case.table
        self._recommended = analysis.decision.recommended
        self._response = analysis.record.target.response or "Response"

    def comparison(self, models: Names = None, *, ax: Axes | None = None) -> Figure:
        """Each model's gap to the best held-out score, with the paired error and the model's own."""
        decision = self._analysis.by_prediction
        names = self._analysis.chosen(models, MOST_RANKED, decision.behind, "held-out score", decision)
        basis = self._analysis.predictive_basis
        table = self._table.loc[names, [basis.ranks.gap, "dse", "se"]]
        return standings.gaps(table, self._recommended, basis, ax)

    def probabilities(self, models: Names = None, *, ax: Axes | None = None) -> Figure:
        """Each model's posterior probability, under the goal identify."""
        if self._analysis.board.goal != "identify":
            raise InputError("Models have probabilities only under goal='identify'.")
        names = self._analysis.chosen(models, MOST_RANKED, self._analysis.decision.behind, "probability")
        return standings.probabilities(self._table.loc[names, "probability"], ax)

    def sensitivity(self, models: Names = None, *, ax: Axes | None = None) -> Figure:
        """The rivals' Bayes factors against the most probable model, as the priors narrow and widen."""
        evidence, best = self._analysis.sensitivity, self._analysis.decision.best
        if best not in evidence.index or min(evidence.shape) < 2:
            raise InputError("This figure needs goal='identify', and two models whose priors can be widened.")
        factors = (evidence - evidence.loc[best]).drop(index=best)
        names = self._analysis.chosen(models, _MOST_LINES, factors.index, "Bayes factor against the best")
        return standings.bayes_factors(factors.loc[names], best, ax)

    def errors(self, *, ax: Axes | None = None) -> Figure:
        """Mean squared error on the training rows and on held-out rows, along a sweep."""
        steps, table = self._sweep()
        if table[SQUARED_ERROR.key].isna().all():
            raise InputError("These models have no squared error. Use criteria() instead.")
        training = (1 - table["r2"]) * np.var(np.asarray(self._bound.target.values, float))
        errors = pd.DataFrame({"Training": training, "Held out": table[SQUARED_ERROR.key]})
        return sweeps.errors(steps, errors, self._recommended, ax)

    def criteria(self, *, ax: Axes | None = None) -> Figure:
        """AIC, BIC and elpd along a sweep, each as the gap to its own best on the scale of deviance."""
        (steps, table), basis = self._sweep(), self._analysis.predictive_basis
        elpd = table[(basis if basis.ranks.scale == "log" else LOG_SCORE).key]
        scores = pd.DataFrame({**{q.ranks.title: table[q.key] for q in (AIC, BIC)}, "−2 elpd": -2 * elpd})
        return sweeps.criteria(steps, scores - scores.min(), self._recommended, ax)

    def _sweep(self) -> tuple[pd.Series, pd.DataFrame]:
        table, chosen = self._table, self._analysis.decision.leader
        steps = find_sweep(self._bound, chosen)
        if steps is None and (steps := by_size(self._bound, table, chosen)) is None:
            raise InputError(
                "This figure needs a sweep, such as y ~ poly(x, 1..6), or models of unlike size."
            )
        return steps, table.reindex(steps.index, columns=list(QUANTITIES))

    def curves(self, x: str | None = None, models: Names = None, *, ax: Axes | None = None) -> Figure:
        """Fitted means with 95% intervals over the data, and the averaged model, along the predictor `x`.

        Classes get their probabilities, and survival times their median.
        Other predictors are held at their median or commonest value. Group terms are those of a new group.
        """
        able, table = curves.with_curves(self._bound)
        names = self._analysis.contrasting(models, MOST_CURVES, able, "fitted curve")
        weights = self._analysis.averaging_weights(able)
        shown = [able[name] for name in (*names, *weights)]
        used = curves.predictors(shown)
        amounts = [column for column in used if curves.is_amount(table[column])]
        x = next(iter(amounts), "") if x is None else find_column(table, x)
        if x not in amounts:
            hint = f"Choose x from {listed(amounts, last='or')}." if amounts else "These models have none."
            raise InputError(f"Curves run along a numeric predictor. {hint}")
        new, held = curves.grid(table, x, shown), [column for column in used if column != x]
        first, order = shown[0], self._bound.order(names[0])
        points, target = (table[x].to_numpy(float), curves.observed(first)[order]), first.target
        if target.classes and all(able[name].target.classes for name in names):
            binned = curves.class_shares(*points, target.classes)
            chances = {name: curves.chances(able[name], new, x, binned[1].columns) for name in names}
            return rows.chances(binned, chances, (x, f"Probability of each {self._response}"), held, ax)
        line = partial(curves.line, new=new, x=x, seed=self._bound.problem.seed, median=target.survival)
        lines = {name: line({able[name].new_rows: 1.0}) for name in names}
        mixture: dict[NewRows, float] = {able[name].new_rows: weight for name, weight in weights.items()}
        if binary := target.event is not None or first.family.distribution == "bernoulli":
            points = curves.binned_means(*points, int(np.clip(len(table) // 15, 4, 20)))
        shares = binary or target.trials is not None
        titles = x, (f"Share of {self._response}" if shares else self._response)
        sides = None if target.censoring is None else target.censoring[order]
        return rows.fitted(points, lines, line(mixture) if mixture else None, titles, held, shares, sides, ax)

    def survival(self, by: str | None = None, models: Names = None, *, ax: Axes | None = None) -> Figure:
        """The Kaplan–Meier curve against each model's mean curve for the same rows.

        `by` is a column that a model uses. Each of its levels, or thirds, then has curves of its own.
        """
        fits, table = curves.with_curves(self._bound)
        if not (able := {name: fit for name, fit in fits.items() if fit.target.survival}):
            raise InputError("This figure needs a formula with a response such as Surv(time, status).")
        names = self._analysis.contrasting(models, MOST_CURVES if by is None else 1, able, "survival curve")
        every = np.arange(len(table))
        parts = (
            {"Kaplan–Meier": every} if by is None else survival_curves.levels(table[find_column(table, by)])
        )
        own = {name: every[self._bound.order(name)] for name in names}
        target, rng = able[names[0]].target, np.random.default_rng(self._bound.problem.seed)
        seen = {level: survival_curves.observed(target, own[names[0]][some]) for level, some in parts.items()}
        lines = {
            name: [
                survival_curves.fitted(able[name], own[name][some], seen[level].index.to_numpy(), rng)
                for level, some in parts.items()
            ]
            for name in names
        }
        return survival.fitted(seen, lines, self._response, ax)

    def group_effects(self, model: str | None = None) -> Figure:
        """Each group's departure from the fixed terms, with its 95% interval, for each effect."""
        fits = {name: fit for name, fit in multilevel_fits(self._bound).items() if fit.groups}
        table = fits[self._analysis.one(model, fits, "group terms")].group_effects()
        panels = table.groupby(["factor", "effect"], sort=False).ngroup()
        return effects.group_effects(table[panels < MOST_PARAMETERS])

    def smooths(self, model: str | None = None) -> Figure:
        """Each smooth in its 95% band, centred and on the scale of the link."""
        fits = {name: fit for name, fit in multilevel_fits(self._bound).items() if fit.has_smooths}
        fit = fits[self._analysis.one(model, fits, "smooths")]
        return effects.smooths(fit.smooths())

    def differences(
        self,
        model: str | None = None,
        rival: str | None = None,
        *,
        against: str | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Where `model` beats `rival`, row by row. `against` is a column, or a model for its own score."""
        scores = self._analysis.pointwise
        model = self._analysis.one(model, scores.columns, "held-out score")
        rival = self._analysis.one(rival or self._analysis.rival_of(model), scores.columns, "held-out score")
        basis, table = self._analysis.predictive_basis, curves.with_curves(self._bound)[1]
        gain = (scores[model] - scores[rival]).to_numpy() * basis.factor
        if against is None:
            along = self._positions()
        elif against in scores.columns:
            along = scores[against].rename(f"{basis.row_measure} of {against}")
        elif len(table.columns):
            along = table[find_column(table, against)]
        else:
            raise InputError(f"There is no model {against!r}. {suggestion(str(against), scores.columns)}")
        shown = np.isfinite(gain) & ~along.isin([np.nan, np.inf, -np.inf]).to_numpy()
        along, gain = along[shown], gain[shown]
        trend = None
        if curves.is_amount(along) and len(gain) >= 60:
            trend = curves.binned_means(along.to_numpy(float), gain, min(len(gain) // 15, 20))
        return rows.differences(along, gain, trend, (model, rival), basis, ax)

    def pareto_k(self, model: str | None = None, *, ax: Axes | None = None) -> Figure:
        """Each row's Pareto k, and whether those above the threshold were mended."""
        name = self._analysis.one(model, self._analysis.with_draws, "posterior draws")
        return rows.pareto_k(self._positions(), *self._analysis.pareto_k(name), ax)

    def _positions(self) -> pd.Series:
        """The rows' labels where those are numbers, and else their positions."""
        labels = self._bound.target.rows
        if labels.dtype.kind in "iu":
            return pd.Series(labels, name="Line of the file" if labels.name == "line" else "Row")
        return pd.Series(np.arange(len(labels)), name="Position of the row")

    def trace(self, model: str | None = None, parameters: Names = None) -> Figure:
        """Each chain's draws, in order."""
        return posteriors.traces(
            self._draws(
                model, parameters, [n for n, fit in self._bound.fits.items() if fit.draws], "parameter draws"
            )[1]
        )

    def prior_posterior(self, model: str | None = None, parameters: Names = None) -> Figure:
        """The density of each parameter before and after the data, around where the posterior lies."""
        fits = {name: fit for name, fit in self._bound.fits.items() if isinstance(fit, RegressionFit)}
        name, draws = self._draws(model, parameters, list(fits), "known prior")
        panels = {}
        for parameter, chains in draws.items():
            low, high = np.quantile(chains, [0.002, 0.998])
            margin = (high - low) / 3 or 1.0
            values, (after,) = densities(chains.reshape(1, -1), low - margin, high + margin)
            panels[parameter] = values, fits[name].prior_density(parameter, values), after
        return posteriors.before_and_after(panels)

    def _draws(
        self, model: str | None, parameters: Names, able: list[str], what: str
    ) -> tuple[str, dict[str, Floats]]:
        name = self._analysis.one(model, able, what)
        if (trace := self._analysis.trace(name)) is None:
            raise InputError(f"{name} holds no draws of parameters. Choose another model.")
        known = trace.parameters
        asked: Sequence[str] = [parameters] if isinstance(parameters, str) else parameters or []
        if unknown := [parameter for parameter in asked if parameter not in known]:
            raise InputError(f"{name} has no parameter {unknown[0]!r}. {suggestion(str(unknown[0]), known)}")
        # The last ones are the scale and shape, which are the likeliest to mix badly.
        usual = [*list(known)[: MOST_PARAMETERS - 2], *list(known)[-2:]]
        return name, {parameter: known[parameter] for parameter in asked or usual}

    def predictive(self, model: str | None = None, *, ax: Axes | None = None) -> Figure:
        """The data among simulated sets: as densities, a rootogram, shares by class or survival curves."""
        return check_plots.predictive(self._analysis.check(model), self._response, ax)

    def statistics(self, model: str | None = None, statistics: Statistics | None = None) -> Figure:
        """Each test statistic of the data, among those of simulated data sets."""
        return check_plots.statistics(self._analysis.check(model, statistics))

    def pit(self, model: str | None = None, *, ax: Axes | None = None) -> Figure:
        """The density of LOO-PIT, which is flat for a right model."""
        return check_plots.pit(self._analysis.check(model), ax)

    def pit_ecdf(self, model: str | None = None, *, ax: Axes | None = None) -> Figure:
        """The ECDF of LOO-PIT less the uniform one, in its simultaneous 99% band."""
        return check_plots.pit_ecdf(self._analysis.check(model), ax)
