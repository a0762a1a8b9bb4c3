"""The figures that hold the data against what the models simulate."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from whichmodel.api.compare import check_plots
from whichmodel.api.compare.analysis import Analysis
from whichmodel.checks.statistics import Statistics


class PredictivePlots:
    _analysis: Analysis

    def predictive(self, model: str | None = None, *, ax: Axes | None = None) -> Figure:
        """The data among simulated sets: as densities, a rootogram, shares by class or survival curves."""
        return check_plots.predictive(self._analysis.check(model), self._analysis.response, ax)

    def statistics(self, model: str | None = None, statistics: Statistics | None = None) -> Figure:
        """Each test statistic of the data, among those of simulated data sets."""
        return check_plots.statistics(self._analysis.check(model, statistics))

    def pit(self, model: str | None = None, *, ax: Axes | None = None) -> Figure:
        """The density of LOO-PIT, which is flat for a right model."""
        return check_plots.pit(self._analysis.check(model), ax)

    def pit_ecdf(self, model: str | None = None, *, ax: Axes | None = None) -> Figure:
        """The ECDF of LOO-PIT less the uniform one, in its simultaneous 99% band."""
        return check_plots.pit_ecdf(self._analysis.check(model), ax)
