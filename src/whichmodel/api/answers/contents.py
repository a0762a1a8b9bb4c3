"""What a saved result holds. Its numbers and words are stored as they were, and never worked out again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from whichmodel.api.answers.ranking import Ranking
from whichmodel.core.estimates import EstimateTable
from whichmodel.core.facets import NewRows
from whichmodel.core.findings import Finding
from whichmodel.core.target import Classes
from whichmodel.core.verdict import Verdict
from whichmodel.present.report import Picture
from whichmodel.present.summary import Summary, Table
from whichmodel.tables.matrices import as_columns
from whichmodel.tables.read import as_new_rows, as_table

if TYPE_CHECKING:  # A comparison should not wait for the search to load.
    from whichmodel.engine.search.honest import Honest


@dataclass(frozen=True, eq=False)
class Usage:
    """How new rows are read and predicted. Only survival has usual `times`.

    Some candidates took whole numbers for the `classes`, if there are any, and others took them for amounts.
    The `notes` go with every prediction.
    """

    seed: int
    takes_arrays: bool
    times: list[float] | None
    classes: Classes | None
    notes: Sequence[Finding]

    def read(self, data: Any) -> pd.DataFrame:
        return (as_columns if self.takes_arrays else as_table)(as_new_rows(data))


@dataclass(frozen=True, eq=False)
class KeptModel:
    """`why_not` completes "It cannot predict:". `scale` is what its linear predictor measures."""

    kind: str
    new_rows: NewRows | None = None
    why_not: str = ""
    estimates: EstimateTable | None = None
    scale: str = ""


@dataclass(frozen=True, eq=False)
class Shown:
    """The words and pictures. Each of the `summaries` is narrower than the one before."""

    summaries: Sequence[Summary]
    details: Sequence[Table]
    pictures: Sequence[Picture]
    provenance: dict[str, str]
    exported: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Searched:
    """As on a search. `chosen` are the winner's terms as `importance` names them."""

    formula: str
    family: str | None
    terms: list[str]
    tried: int
    exact: bool
    importance: pd.Series
    honest: "Honest"
    path: pd.DataFrame
    coefficients: pd.DataFrame
    average: pd.Series
    left_out: dict[str, str]
    chosen: Sequence[str]
    basis_title: str


@dataclass(frozen=True, eq=False)
class Contents:
    """As on a comparison. Where there are no `weights` by some method, or no `pointwise`, text says why.

    `gaps` are by basis, and `pareto_k` is of the models whose scores needed draws.
    """

    goal: str
    basis: str
    n: int
    table: pd.DataFrame
    verdict: Verdict
    findings: Sequence[Finding]
    ranking: Ranking
    usage: Usage
    models: Mapping[str, KeptModel]
    weights: Mapping[str, pd.Series | str]
    tests: pd.DataFrame
    pointwise: pd.DataFrame | str
    pareto_k: pd.DataFrame
    sensitivity: pd.DataFrame
    gaps: Mapping[str, pd.DataFrame]
    shown: Shown
    searched: Searched | None = None
