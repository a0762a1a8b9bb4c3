"""A statsmodels result, translated into a table and a formula that the built-in engine refits."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.adapters.translated import Translated
from whichmodel.core.arrays import Floats
from whichmodel.core.errors import InputError
from whichmodel.formulas.formula import parse
from whichmodel.formulas.response import Response
from whichmodel.formulas.syntax import column_node

# By the model's class, or a GLM's family and link.
_FAMILIES = {
    "OLS": "normal",
    "Logit": "bernoulli",
    "Poisson": "poisson",
    "NegativeBinomial": "negbinomial",
    "NegativeBinomialP": "negbinomial",
    "Gaussian GLM with the identity link": "normal",
    "Binomial GLM with the logit link": "bernoulli",
    "Poisson GLM with the log link": "poisson",
    "NegativeBinomial GLM with the log link": "negbinomial",
    "Gamma GLM with the log link": "gamma",
}
_SUPPORTED = (
    "Give a plain OLS, Logit, Poisson or negative binomial fit, or a GLM that is Gaussian, binomial with the "
    "logit link, or Poisson, negative binomial or gamma with the log link."
)


def translate(result: Any) -> Translated:
    family, model = _family(result), result.model
    rows, missing = _rows(model)
    frame = _frame(model, rows)
    left, table, flipped = _response(model, frame, rows)
    family = "binomial" if left.startswith("cbind(") else family
    offset = sum(part for name in ("offset", "exposure") if (part := getattr(model, name, None)) is not None)
    if frame is not None and (right := _same_terms(model, left, frame := frame.assign(**table))):
        table = frame[list(parse(f"{left} ~ {right}").needs(frame).columns)]
    else:
        right = _add_matrix(model, table)
    if np.any(offset):
        # Modelling the other level turns every term's sign, and only the offset's is not estimated.
        right += f" + offset({_add(table, 'offset', -offset if flipped else offset)})"
    if frame is not None:
        gaps = [name for name in _mentioned(model) if model.data.frame[name].hasnans]
    else:
        gaps = list(model.exog_names) if len(getattr(model.data, "missing_row_idx", ())) else []
    # A GLM takes its dispersion as given, or from the residuals, and not from the likelihood.
    at_maximum = not (type(model).__name__ == "GLM" and family in ("gamma", "negbinomial"))
    labelled = model.data.row_labels is not None or bool(len(missing))
    formula = f"{left} ~ {right}"
    return Translated(formula, family, table, labelled, missing, gaps, float(result.llf), at_maximum)


def _family(result: Any) -> str:
    if (model := getattr(result, "model", None)) is None:
        raise InputError(f"This statsmodels {type(result).__name__} is not fitted. Give its fit().")
    kind = type(model).__name__
    if kind == "GLM":
        kind = f"{type(model.family).__name__} GLM with the {type(model.family.link).__name__.lower()} link"
    if kind not in _FAMILIES:
        raise InputError(f"A statsmodels {kind} cannot be refitted here. {_SUPPORTED}")
    if model.exog is None:
        raise InputError("Its data were removed, so it cannot be refitted. Fit it without remove_data().")
    if obstacle := next(_obstacles(result, _FAMILIES[kind]), None):
        raise InputError(f"This statsmodels {kind} {obstacle}, so it cannot be refitted here. {_SUPPORTED}")
    return _FAMILIES[kind]


def _obstacles(result: Any, family: str) -> Iterator[str]:
    """What would make our refit another model than the user's."""
    model, fitted = result.model, type(result).__name__
    if fitted.startswith(("L1", "Regularized")) or getattr(result, "regularized", False):
        yield "is regularised"
    if getattr(result, "constraints", None) is not None:
        yield "is constrained"
    if any(np.any(getattr(model, name, 1) != 1) for name in ("freq_weights", "var_weights")):
        yield "has weights"
    if (
        getattr(model, "loglike_method", None) in ("nb1", "geometric")
        or getattr(model, "parameterization", 2) != 2
    ):
        yield "has another variance than nb2"
    if family in ("bernoulli", "poisson") and getattr(result, "scale", 1) != 1:
        yield "has a scale, which makes it a quasi-likelihood"
    successes = model.endog * getattr(model, "n_trials", 1)
    if family == "bernoulli" and not np.allclose(successes, np.round(successes)):
        yield "has shares for its response, where counts of successes and failures are needed"


def _rows(model: Any) -> tuple[pd.Index, pd.Index]:
    """The labels of the rows that were used, and of those left out for a missing value."""
    labels, frame = model.data.row_labels, getattr(model.data, "frame", None)
    if labels is None:
        missing = pd.Index(getattr(model.data, "missing_row_idx", []), dtype=int)
        return pd.RangeIndex(len(model.exog) + len(missing)).difference(missing), missing
    whole = frame.index if isinstance(frame, pd.DataFrame) else labels
    return labels, whole[~whole.isin(labels)]


def _frame(model: Any, rows: pd.Index) -> pd.DataFrame | None:
    """The columns that a formula named, on the rows that it used."""
    frame = getattr(model.data, "frame", None)
    if not (isinstance(frame, pd.DataFrame) and isinstance(getattr(model, "formula", None), str)):
        return None
    frame = frame[_mentioned(model)]
    frame = frame if len(frame) == len(rows) else frame.dropna()
    return frame.set_axis(rows) if frame.index.equals(rows) else None


def _mentioned(model: Any) -> list[str]:
    names = (name for name in model.data.frame.columns if isinstance(name, str))
    return [name for name in names if re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.(])", model.formula)]


def _response(model: Any, frame: pd.DataFrame | None, rows: pd.Index) -> tuple[str, pd.DataFrame, bool]:
    """The left side of a formula, the columns it reads, and whether its event is statsmodels' other level."""
    y, table = np.asarray(model.endog, np.float64), pd.DataFrame(index=rows)
    names = model.endog_names if isinstance(model.endog_names, list) else [model.endog_names]
    # statsmodels calls an unnamed response y, which may be another column of the user's table.
    if not (hasattr(model.data.orig_endog, "columns") or getattr(model.data.orig_endog, "name", None)):
        names = ["endog"]
    if np.any((trials := getattr(model, "n_trials", 1)) != 1):
        successes = np.round(y * trials)
        counts = _add(table, names[0], successes), _add(table, "failures", trials - successes)
        return "cbind({}, {})".format(*counts), table, False
    if frame is not None:
        left = _respelled(model.formula.partition("~")[0].strip())
        with suppress(InputError):
            formula = parse(f"{left} ~ 1")
            response = formula.response(frame)
            flipped = not response.numeric and _close(response.values, 1 - y)
            if flipped or _close(_modelled(response), y):
                return left, frame[list(formula.needs(frame).columns)], flipped
    return _add(table, names[0], y), table, False


def _same_terms(model: Any, left: str, frame: pd.DataFrame) -> str | None:
    """The formula's own right side, if we read it as the same model. Levels and new rows then work too."""
    right = _respelled(model.formula.partition("~")[2].strip())
    try:
        design = parse(f"{left} ~ {right}").design(frame)
    except InputError:
        return None
    ours = np.column_stack([np.ones((len(frame), int(design.intercept))), design.matrix])
    same = design.offset is None and _spans(ours, model.exog) and _spans(model.exog, ours)
    return right if same else None


def _add_matrix(model: Any, table: pd.DataFrame) -> str:
    x = np.asarray(model.exog, np.float64)
    constant = (np.ptp(x, axis=0) == 0) & (x[0] != 0)
    terms = [_add(table, model.exog_names[column], x[:, column]) for column in np.flatnonzero(~constant)]
    return " + ".join(["1" if constant.any() else "0", *terms]).removeprefix("1 + ")


def _add(table: pd.DataFrame, name: object, values: Any) -> str:
    """Add a column under a free name, and return that as a formula spells it."""
    free = re.sub(r"[`\s]+", " ", str(name)).strip() or "x"
    while free in table.columns:
        free += "_"
    table[free] = np.broadcast_to(values, len(table)).astype(np.float64)
    return column_node(free).text


def _respelled(text: str) -> str:
    return re.sub(r"""\bQ\((["'])(.*?)\1\)""", r"`\2`", text)


def _modelled(response: Response) -> Floats:
    return response.values if response.transform is None else response.transform.forward(response.values)


def _close(first: Floats, second: Floats) -> bool:
    return bool(np.abs(first - second).max() <= 1e-6 * np.ptp(second))


def _spans(basis: Floats, columns: Floats) -> bool:
    basis, columns = (m / np.maximum(np.linalg.norm(m, axis=0), 1e-300) for m in (basis, columns))
    residuals = columns - basis @ np.linalg.lstsq(basis, columns)[0]
    return bool(np.linalg.norm(residuals, axis=0).max(initial=0) < 1e-9)
