"""What a comparison's report shows of a model with group terms or smooths."""

from collections.abc import Iterator

import pandas as pd

from whichmodel.engine.binding import Bound
from whichmodel.models.multilevel.fit import MultilevelFit
from whichmodel.present.summary import Table


def multilevel_fits(bound: Bound) -> dict[str, MultilevelFit]:
    return {name: fit for name, fit in bound.fits.items() if isinstance(fit, MultilevelFit)}


def variance_tables(fit: MultilevelFit, name: str) -> Iterator[Table]:
    caption = "Posterior medians with 95% intervals, and the values that maximise the marginal likelihood."
    yield Table(fit.variances(), caption=caption, title=f"Variance components of {name}")
    shares = [fit.icc().rename("ICC of {}".format)] if fit.groups else []
    table = pd.concat([*shares, fit.r2().rename("{} R²".format)]).rename_axis("share")
    caption = (
        "On the scale of the link. The ICC is the groups' share of what the fixed terms leave. The marginal "
        "R² counts the fixed terms, and the conditional one the groups too."
    )
    yield Table(table, dict.fromkeys(table.columns, 3), None, caption, "Shares of the variance")
