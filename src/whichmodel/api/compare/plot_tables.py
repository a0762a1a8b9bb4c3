"""What the figures of a comparison can show with no fits and no rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from whichmodel.api.answers.ranking import Ranking
from whichmodel.core.estimates import EstimateTable


@dataclass(frozen=True, eq=False)
class PlotTables:
    """`gaps` gives, for each of the `bases`, a frame as from `decide.table.gaps_on`.

    The first basis is the one that ranked the predictions. `estimates` takes any model in `scales`, which
    says what each one's linear predictor measures, such as "log(count)".
    """

    ranking: Ranking
    table: pd.DataFrame
    sensitivity: pd.DataFrame
    bases: Sequence[str]
    gaps: Callable[[str], pd.DataFrame]
    scales: Mapping[str, str]
    estimates: Callable[[str], EstimateTable]
