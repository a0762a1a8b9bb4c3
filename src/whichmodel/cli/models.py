"""The options that name candidates and folds, which several commands share."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from whichmodel.cli.output import WHOLE
from whichmodel.cli.repetition import words
from whichmodel.core.errors import InputError
from whichmodel.core.wording import suggestion

if TYPE_CHECKING:
    import pandas as pd

    from whichmodel.core.facets import Candidate


@Parameter(name="*")
@dataclass(frozen=True)
class Models:
    model: Annotated[list[str] | None, Parameter(name=["--model", "-m"], metavar="FORMULA")] = None
    "A formula, such as y ~ x + s(age) + (1|site). Repeat it for more; poly(x, 1..10) is ten."

    family: Annotated[list[str] | None, Parameter(metavar="NAME")] = None
    """For amounts: normal, student, lognormal, gamma, hurdle_gamma, hurdle_lognormal. For times: weibull,
    loglogistic. For shares: beta, bernoulli, binomial, betabinomial. For counts: poisson, negbinomial,
    negbinomial1, zi_poisson, zi_negbinomial, hurdle_poisson, hurdle_negbinomial. For classes: ordinal,
    categorical. Repeat it to cross every formula with every family, or give auto for all that suit the
    response. A link goes in brackets, as in bernoulli(probit)."""

    prior: Annotated[list[str] | None, Parameter(metavar="PARAM=DIST")] = None
    "A prior, such as coef=normal(0,1), for each candidate that has the parameter."

    models: Annotated[Path | None, Parameter(metavar="FILE.toml")] = None
    "Named candidates, each with its own formula, family and priors."

    sampler: Annotated[str, Parameter(metavar="auto|nuts")] = "auto"
    "Sample only where needed, by the fastest valid sampler; or always, by NUTS."

    draws: Annotated[int, WHOLE] = 4000
    "Posterior draws for each model."

    @property
    def given(self) -> bool:
        return bool(self.model or self.models)

    @property
    def files(self) -> list[Path]:
        return [self.models] if self.models else []

    @property
    def families(self) -> list[str] | None:
        return self.family and words(self.family)

    def candidates(
        self, table: "pd.DataFrame | None", saved: Sequence[str] = (), weights: str | None = None
    ) -> dict[str, "Candidate"]:
        from whichmodel.engine.candidates import Named, gather
        from whichmodel.models.model import Model

        shared: dict[str, Any] = {"sampler": self.sampler, "draws": self.draws}
        entries: list[object] = [Model(formula, **shared) for formula in self.model or ()]
        if self.models:
            known = [field.name for field in fields(Model)]
            entries += [
                Named(name, Model(**shared | e)) for name, e in _read_models(self.models, known).items()
            ]
        return gather(
            [*entries, *map(Path, saved)], self.families, _priors(self.prior or ()), table, weights=weights
        )


@Parameter(name="*")
@dataclass(frozen=True)
class FoldOptions:
    folds: Annotated[int | None, WHOLE, Parameter(metavar="K")] = None
    "The number of folds: 10, or fewer with few rows or groups, or in a search from a response alone."

    repeats: Annotated[int, WHOLE] = 1
    "Repeat the shuffled folds, and average."

    test_share: Annotated[float | None, Parameter(metavar="SHARE")] = None
    "Hold out one random share of the rows, such as 0.2, in place of folds."

    fold_column: Annotated[str | None, Parameter(metavar="COL")] = None
    "Use the folds in this column."

    group: Annotated[str | None, Parameter(metavar="COL")] = None
    "Predict a new group: hold out whole groups."

    time: Annotated[str | None, Parameter(metavar="COL")] = None
    "Predict the future: train only on the past."

    def options(self) -> dict[str, Any]:
        ways = [way for way in (self.folds, self.test_share, self.fold_column) if way is not None]
        if len(ways) > 1:
            raise InputError("Give only one of --folds, --test-share and --fold-column.")
        return {
            "cv": ways[0] if ways else None,
            "repeats": self.repeats,
            "group": self.group,
            "time": self.time,
        }


def is_saved_fit(file: str) -> bool:
    from whichmodel.adapters.saved import holds_fit

    return holds_fit(Path(file))


def _priors(texts: Sequence[str]) -> dict[str, str]:
    priors: dict[str, str] = {}
    for text in texts:
        name, equals, distribution = map(str.strip, text.rpartition("="))
        if not equals or name.count("(") != name.count(")"):
            raise InputError(f"Write the prior {text!r} as PARAM=DIST, such as coef=normal(0,1).")
        if priors.setdefault(name, distribution) != distribution:
            raise InputError(
                f"There are two priors for {name}. To compare them, name each model in --models."
            )
    return priors


def _read_models(path: Path, known: Sequence[str]) -> dict[str, dict[str, Any]]:
    try:
        entries = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from None
    for name, entry in entries.items():
        if not isinstance(entry, dict) or "formula" not in entry:
            raise InputError(
                f'In {path}, {name} needs its own [{name}] section with a line like formula = "y ~ x".'
            )
        for key in entry:
            if key not in known:
                raise InputError(f"In {path}, {name} has an unknown key {key!r}. {suggestion(key, known)}")
    return entries
