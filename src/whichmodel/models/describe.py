"""A posterior for people, and for ArviZ."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from whichmodel.core.facets import PosteriorDraws
from whichmodel.core.sampling import Trace
from whichmodel.core.target import Target
from whichmodel.numerics.convergence import diagnose, hdi

if TYPE_CHECKING:
    import xarray as xr


def summary(trace: Trace, level: float) -> pd.DataFrame:
    chains = np.stack(list(trace.parameters.values()), axis=-1)
    draws = chains.reshape(-1, chains.shape[-1])
    low, high = hdi(draws, level)
    columns = {"mean": draws.mean(0), "sd": draws.std(0, ddof=1), "hdi_low": low, "hdi_high": high}
    if not trace.independent:
        found = diagnose(chains)
        columns |= {"rhat": found.rhat, "ess_bulk": found.ess_bulk, "ess_tail": found.ess_tail}
    return pd.DataFrame(columns, pd.Index(trace.parameters, name="parameter"))


def datatree(posterior: PosteriorDraws, target: Target, rng: np.random.Generator) -> "xr.DataTree":
    import xarray as xr

    trace, log_lik = posterior.trace(), posterior.log_likelihood()
    shape, rows = (log_lik.chains, -1, log_lik.rows), slice(0, log_lik.rows)
    draws = {"chain": np.arange(log_lik.chains), "draw": np.arange(log_lik.draws // log_lik.chains)}
    labels = {"row": target.rows.to_numpy()}
    per_row = {
        "log_likelihood": log_lik.block(rows),
        "posterior_predictive": posterior.replicate(np.arange(log_lik.draws), rows, rng),
    }
    response = _storable(str(target.response))
    groups = {
        name: xr.Dataset({response: (("chain", "draw", "row"), values.reshape(shape))}, draws | labels)
        for name, values in per_row.items()
    }
    parameters = {_storable(name): (("chain", "draw"), values) for name, values in trace.parameters.items()}
    groups["posterior"] = xr.Dataset(parameters, draws, {"sampler": trace.sampler})
    groups["observed_data"] = xr.Dataset({response: ("row", target.values)}, labels)
    if trace.diverging is not None:
        groups["sample_stats"] = xr.Dataset({"diverging": (("chain", "draw"), trace.diverging)}, draws)
    return xr.DataTree.from_dict(groups)


def _storable(name: str) -> str:
    """A slash would start a group, and a variable cannot share its name with a dimension."""
    return f"{name}_" if name in ("chain", "draw", "row") else name.replace("/", "÷")
