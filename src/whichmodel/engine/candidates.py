"""From what the user passed to named candidates."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import pandas as pd

from whichmodel.adapters.adapt import adapt
from whichmodel.adapters.estimators.bare import BareEstimator
from whichmodel.adapters.estimators.candidate import Estimator
from whichmodel.adapters.posterior import Posterior
from whichmodel.adapters.registry import is_fit
from whichmodel.adapters.stan import run_of
from whichmodel.adapters.statsmodels.ranked import Ranked
from whichmodel.adapters.statsmodels.translated import Translated
from whichmodel.core.errors import FitError, InputError
from whichmodel.core.facets import Candidate
from whichmodel.core.wording import first_line
from whichmodel.engine.own_rows import OwnRows
from whichmodel.formulas.formula import parse
from whichmodel.formulas.limits import MAX_CANDIDATES
from whichmodel.formulas.sweep import expand
from whichmodel.models.families import AUTO
from whichmodel.models.fit import RegressionFit
from whichmodel.models.model import Model
from whichmodel.models.suitable import suitable_families
from whichmodel.tables.columns import select
from whichmodel.tables.frequencies import read_weights
from whichmodel.tables.matrices import Supervised

_LONGEST_NAME = 60


class Named(NamedTuple):
    """A model with a name, in a list of models that have none."""

    name: str
    model: object


@dataclass(frozen=True)
class _Unreadable(Candidate):
    kind: str
    reason: str

    def bind(self, table: pd.DataFrame | None, seed: int) -> NoReturn:
        raise FitError(f"this {self.kind} cannot be read. {self.reason}")

    def describe(self) -> str:
        return self.kind


def gather(
    models: Any,
    family: str | Sequence[str] | None = None,
    priors: Mapping[str, str] | None = None,
    table: pd.DataFrame | None = None,
    given: Supervised | None = None,
    weights: Any = None,
) -> dict[str, Candidate]:
    """Expand sweeps and cross formulas with families. A model's own family and priors come first.

    The family "auto" needs the `table` and any `weights`, to see what suits the response. An estimator with
    no formula predicts the response that is `given`.
    """
    families = list(family or [None]) if isinstance(family, list | tuple) else [family]
    entries = _entries(models)
    if not entries:
        raise InputError('There are no models to compare. Give formulas, such as "y ~ x", or fitted models.')
    asked = [*families, *(entry.family for _, entry in entries if isinstance(entry, Model))]
    if AUTO in asked and weights is not None and table is not None:
        table, frequencies, _ = read_weights(table, weights)
        table = frequencies.repeat(table)

    found: list[tuple[list[str], Candidate]] = []
    by_formula: defaultdict[str, list[Model]] = defaultdict(list)
    for number, (name, entry) in enumerate(entries, 1):
        model = Model(entry) if isinstance(entry, str) and not _is_file(entry) else entry
        if isinstance(model, Model):
            for variant in _variants(model, families, priors or {}, table):
                if name or variant not in by_formula[variant.formula]:
                    found.append((_names(name, variant), variant))
                    by_formula[variant.formula].append(variant)
                if len(found) > MAX_CANDIDATES:
                    raise InputError(
                        f"There are over {MAX_CANDIDATES:,} candidates, the limit. Compare fewer."
                    )
        else:
            candidate = _adapted(model, name, given)
            found.append(([name] if name else _own_names(candidate) or [f"model {number}"], candidate))
    if (family or priors) and not any(isinstance(candidate, Model) for _, candidate in found):
        raise InputError("A family or a prior applies to formulas, and there are none. Leave it out.")
    options = [names for names, _ in found]
    if len({names[0] for names in options}) == 1 and not any(name for name, _ in entries):
        # One formula throughout: the family or the priors are name enough.
        options = [
            [short, *(name.removeprefix(f"{short} [").removesuffix("]") for name in fuller)]
            for short, *fuller in options
        ]
    return dict(zip(_distinct(options), (model for _, model in found), strict=True))


def _entries(models: Any) -> list[tuple[str, object]]:
    """Names, empty where there are none, and models. The chain files of one run of Stan make one model."""
    if isinstance(models, Mapping) and not is_fit(models):
        return [(str(name), model) for name, model in models.items()]
    entries: list[tuple[str, object]] = []
    runs: dict[object, list[Path]] = {}
    for model in models if isinstance(models, list | tuple) and not is_fit(models) else [models]:
        named_file = isinstance(model, os.PathLike) or (isinstance(model, str) and _is_file(model))
        if not (named_file and (run := run_of(Path(model)))):
            entries.append(model if isinstance(model, Named) else ("", model))
        elif run not in runs:
            runs[run] = [Path(model)]
            entries.append(("", runs[run]))
        elif Path(model) not in runs[run]:
            runs[run].append(Path(model))
    return entries


def _adapted(model: object, name: str, given: Supervised | None) -> Candidate:
    if isinstance(model, RegressionFit):
        return OwnRows.of_fit(model)
    try:
        candidate = adapt(model, given)
    except InputError as error:
        raise InputError(f"{name}: {error}" if name else str(error)) from None
    except Exception as error:  # Another library's object may do anything, and costs only itself.
        return _Unreadable(type(model).__name__, first_line(error))
    return OwnRows.of_translated(candidate) if isinstance(candidate, Translated) else candidate


def _own_names(candidate: Candidate) -> list[str]:
    if isinstance(candidate, OwnRows):
        return _names("", candidate.model)[1::2]
    if isinstance(candidate, Ranked):
        return [candidate.name]
    if isinstance(candidate, Estimator | BareEstimator):
        kind, text = type(candidate.estimator).__name__, " ".join(repr(candidate.estimator).split())
        formulas = [f"{kind}: {candidate.formula}"] if isinstance(candidate, Estimator) else []
        return [kind, *formulas, *([text] if len(text) <= _LONGEST_NAME else [])]
    if not (isinstance(candidate, Posterior) and (files := candidate.files)):
        return []
    run = run_of(files[0]) if files[1:] else None
    return [run[0].name, str(run[0]), str(files[0])] if run else [files[0].name, str(files[0])]


def _is_file(text: str) -> bool:
    return "~" not in text[1:] and (os.path.exists(text) or Path(text).suffix[1:].isalpha())  # noqa: PTH110


def _variants(
    model: Model, families: Sequence[Any], priors: Mapping[str, str], table: pd.DataFrame | None
) -> Iterator[Model]:
    for formula in expand(model.formula):
        for given in [model.family] if model.family else families:
            for family in _suiting(formula, table) if given == AUTO else [given]:
                yield replace(model, formula=formula, family=family, priors={**priors, **model.priors})


def _suiting(text: str, table: pd.DataFrame | None) -> list[str]:
    if table is None:
        raise InputError(
            'The family "auto" goes by the response, so it needs a table. Pass one, or name families.'
        )
    formula = parse(text)
    needs = formula.needs(table)
    return suitable_families(
        formula.response(select(table, needs.columns, needs.labels).table), formula.parameters
    )


def _names(name: str, model: Model) -> list[str]:
    """Ever fuller names, for use where the shorter ones clash."""
    formula, family = model.formula.strip(), model.family or "default family"
    priors = ", ".join(f"{key}={text}" for key, text in model.priors.items()) or "default priors"
    if name:
        return [name, f"{name} [{family}]", f"{name}: {formula}", f"{name}: {formula} [{family}]"]
    return [formula, f"{formula} [{family}]", f"{formula} [{priors}]", f"{formula} [{family}, {priors}]"]


def _distinct(options: list[list[str]]) -> list[str]:
    """For each set of candidates with the same short name, the first form that tells them all apart."""
    clashes: dict[str, list[list[str]]] = {}
    for names in options:
        clashes.setdefault(names[0], []).append(names)
    depth = {
        short: next(
            (i for i, forms in enumerate(zip(*rivals, strict=False)) if len(set(forms)) == len(rivals)), 0
        )
        for short, rivals in clashes.items()
    }
    chosen = [names[depth[names[0]]] for names in options]
    counts = Counter(chosen)
    return [name if counts[name] == 1 else f"{name} #{number}" for number, name in enumerate(chosen, 1)]
