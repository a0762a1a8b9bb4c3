"""What every prediction from one comparison has in common."""

from collections.abc import Iterator

from whichmodel.api.answers.contents import Usage
from whichmodel.api.compare.analysis import Analysis
from whichmodel.core.findings import Finding
from whichmodel.core.intervals import usual_times


def usage_of(analysis: Analysis, takes_arrays: bool) -> Usage:
    targets = [fit.target for fit in analysis.bound.fits.values()]
    times = usual_times(next((each for each in targets if each.survival), targets[0]))
    classes = next((each.classes for each in targets if each.classes and each.classes.numeric), None)
    both = classes and not analysis.record.target.classes and not (classes.values % 1).any()
    return Usage(
        analysis.bound.problem.seed, takes_arrays, times, classes if both else None, list(_notes(analysis))
    )


def _notes(analysis: Analysis) -> Iterator[Finding]:
    if (target := analysis.record.target).event:
        yield Finding("event", f"The mean is the chance that {target.response} is {target.event}.")
    if analysis.ignores_dependence(analysis.bound.fits[analysis.ranking.leader]):
        message = "mean_low and mean_high take the fitted rows to be independent, so they may be too narrow."
        yield Finding("narrow_intervals", message)
