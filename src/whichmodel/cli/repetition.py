"""The options of the commands that repeat a choice many times."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from whichmodel.cli.output import WHOLE
from whichmodel.core.quantities import BASES

_CRITERIA = f"Among {', '.join(BASES)} and verdict. The default is cv, aic, bic, loo and verdict."


@Parameter(name="*")
@dataclass(frozen=True)
class Repetition:
    criteria: Annotated[list[str] | None, Parameter(metavar="NAME,...", help=_CRITERIA)] = None

    folds: Annotated[int | None, WHOLE, Parameter(metavar="K")] = None
    "The number of folds, 10 unless there are fewer rows."

    seed: Annotated[int, WHOLE] = 0
    "The same seed gives the same output, on any number of workers."

    jobs: Annotated[int | None, WHOLE] = None
    "Use this many processes, or -1 for every core."

    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None
    "Run on this Dask cluster, such as tcp://127.0.0.1:8786."

    def options(self) -> dict[str, Any]:
        return {
            "criteria": self.criteria and words(self.criteria),
            "cv": self.folds,
            "seed": self.seed,
            "jobs": self.jobs,
            "scheduler": self.scheduler,
        }


def words(values: list[str]) -> list[str]:
    """An option may be repeated, or list its values with commas."""
    return " ".join(values).replace(",", " ").split()
