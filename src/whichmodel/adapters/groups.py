"""ArviZ's groups: InferenceData and DataTree, and whatever other adapters put in that form."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import xarray as xr

from whichmodel.adapters.labelled import SAMPLE_DIMS, by_rows, require_draws, row_dims, row_labels
from whichmodel.adapters.sampling import smc_evidence, trace_of
from whichmodel.adapters.stored import Observed, Stored
from whichmodel.core.errors import Undefined
from whichmodel.core.likelihood import LogLikelihood
from whichmodel.core.target import Target

_LIBRARIES = {"pymc": "PyMC", "bambi": "Bambi", "numpyro": "NumPyro", "cmdstanpy": "Stan", "stan": "Stan"}


def read(fit: Any, asked: Sequence[str]) -> Stored:
    if isinstance(fit, xr.DataArray):
        fit = fit.to_dataset(name=fit.name or (asked[0] if asked else "log_lik"))
    if isinstance(fit, xr.DataTree):
        groups = {name: child.to_dataset() for name, child in fit.children.items()}
        lone = "log_likelihood" if fit.name == "log_likelihood" else "posterior"
        return read_groups(groups or {lone: fit.to_dataset()}, asked)
    return read_groups({"log_likelihood": fit} if isinstance(fit, xr.Dataset) else dict(fit.items()), asked)


def read_groups(groups: Mapping[str, Any], asked: Sequence[str]) -> Stored:
    posterior, stats = (groups.get(name, xr.Dataset()) for name in ("posterior", "sample_stats"))
    attributes = posterior.attrs or groups.get("log_likelihood", posterior).attrs
    library = _LIBRARIES.get(attributes.get("modeling_interface") or attributes.get("inference_library"))
    # Stan has no groups, so its log-likelihood is among the parameters.
    stored = dict(groups.get("log_likelihood", {})) or {
        name: array
        for name, array in posterior.items()
        if name.startswith("log_lik") or (name in asked and library not in ("PyMC", "Bambi"))
    }
    variables = {name: _observed(name, groups, stored, library) for name in stored}
    evidence = smc_evidence(stats)
    if evidence and not variables:
        observed = groups.get("observed_data", {})
        variables = {n: Observed(target_of(n, y, y.values, library), _none) for n, y in observed.items()}
    # nutpie also stores each parameter as it was sampled, under a name such as sigma_log__.
    own = (name for name in posterior if name not in stored and not name.endswith("__"))
    parameters = {name: posterior[name] for name in own if "draw" in posterior[name].dims}
    trace = partial(trace_of, parameters, stats, library or "imported") if parameters else None
    return Stored(library or "imported", variables, trace=trace, evidence=evidence, groups=groups)


def target_of(name: str, array: Any, values: Any, library: str | None) -> Target:
    rows, labelled = row_labels({dim: array.sizes[dim] for dim in row_dims(array)}, array.indexes)
    if values is not None and values.dtype == object:
        values = np.array(values.tolist())
    if values is None or values.dtype.kind not in "biuf":
        return Target(rows, name, labelled=labelled, opaque=True)
    # PyMC stores each response in its distribution's type. Elsewhere whole numbers say nothing.
    whole = bool((values == np.round(values.astype(float))).all())
    discrete = values.dtype.kind != "f" if library in ("PyMC", "Bambi") else None if whole else False
    return Target(rows, name, values.astype(np.float64).ravel(), discrete, labelled, opaque=True)


def _observed(
    name: str, groups: Mapping[str, Any], stored: Mapping[str, Any], library: str | None
) -> Observed:
    array = stored[name]
    require_draws(array)
    y, drawn = (
        _counterpart(array, groups.get(group, {}), name, alone=len(stored) == 1)
        for group in ("observed_data", "posterior_predictive")
    )
    dims = row_dims(array)
    target = target_of(name, array, None if y is None else y.compute().transpose(*dims).values, library)
    if drawn is None or any(drawn.sizes.get(dim) != array.sizes.get(dim) for dim in SAMPLE_DIMS):
        return Observed(target, cache(partial(by_rows, array, dims)))
    drawn = drawn.astype(np.int8) if drawn.dtype == np.bool_ else drawn
    log_likelihood, replicates = (cache(partial(by_rows, values, dims)) for values in (array, drawn))
    return Observed(target, log_likelihood, lambda draws, rows: replicates().take(rows)[draws])


def _counterpart(array: Any, group: Mapping[str, Any], name: str, alone: bool) -> Any:
    """The group's variable with one value for each of the array's rows, under its dimensions and labels."""
    if name not in group and not (alone and len(group) == 1):
        return None
    other = group[name if name in group else next(iter(group))]
    ours, theirs = row_dims(array), row_dims(other)
    if set(ours) != set(theirs):
        if [array.sizes[dim] for dim in ours] != [other.sizes[dim] for dim in theirs]:
            return None
        other = xr.DataArray(other.variable).rename(dict(zip(theirs, ours, strict=True)))
    for dim in ours:
        wanted, held = array.indexes.get(dim), other.indexes.get(dim)
        if wanted is not None and held is not None and not wanted.equals(held):
            if not (held.is_unique and wanted.isin(held).all()):
                return None
            other = other.isel({dim: held.get_indexer(wanted)})
    return other if all(other.sizes[dim] == array.sizes[dim] for dim in ours) else None


def _none() -> LogLikelihood:
    raise Undefined(
        "It holds no log-likelihood, so there is no LOO. Give its model too, as (model, fit), or call "
        "pm.compute_log_likelihood(fit).",
        "no_log_likelihood",
    )
