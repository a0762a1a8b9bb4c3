"""What a comparison's report shows of a model with group terms or smooths."""

import pandas as pd

from whichmodel.engine.binding import Bound
from whichmodel.models.multilevel.fit import MultilevelFit
from whichmodel.present.summary import Table


def multilevel_fits(bound: Bound) -> dict[str, MultilevelFit]:
    return {name: fit for name, fit in bound.fits.items() if isinstance(fit, MultilevelFit)}


def shares_table(fit: MultilevelFit) -> Table:
    shares = [fit.icc().rename("ICC of {}".format)] if fit.groups else []
    table = pd.concat([*shares, fit.r2().rename("{} R²".format)]).rename_axis("share")
    caption = (
        "On the scale of the link. The ICC is the groups' share of what the fixed terms leave. The marginal "
        "R² counts the fixed terms, and the conditional one the groups too."
    )
    return Table(table, dict.fromkeys(table.columns, 3), None, caption, "Shares of the variance")
