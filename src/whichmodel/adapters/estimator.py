"""A scikit-learn estimator, cloned and fitted inside each fold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from whichmodel.adapters.features import Features
from whichmodel.core.arrays import Floats, Ints
from whichmodel.core.errors import FitError, InputError
from whichmodel.core.facets import Candidate, Fit, Needs, Refits
from whichmodel.core.findings import Finding
from whichmodel.core.folds import Split
from whichmodel.core.predictive import Predictive
from whichmodel.core.progress import track
from whichmodel.core.target import Target
from whichmodel.formulas.formula import parse
from whichmodel.formulas.response import Response


@dataclass(frozen=True, eq=False)
class Estimator(Candidate):
    """A scikit-learn estimator or pipeline, with a formula that names its response and predictors.

    A fresh clone is fitted in each fold, tuning included, and any `random_state` left unset takes the seed.
    It gets a DataFrame: text columns become indicators, unless the pipeline has its own encoder. A classifier
    gets a log score if it has `predict_proba`. Others are ranked by squared error.

    >>> import numpy as np, whichmodel as wm
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> x = np.linspace(-3, 3, 100)
    >>> tree = wm.Estimator(DecisionTreeRegressor(max_depth=2), "y ~ x")
    >>> result = wm.compare({"line": "y ~ x", "tree": tree}, {"x": x, "y": np.sign(np.cos(x)) + x / 100})
    >>> result.basis, result.verdict.best
    ('cv_mse', 'tree')
    """

    estimator: Any
    formula: str

    def __post_init__(self) -> None:
        methods = ("fit", "predict", "get_params")
        if isinstance(self.estimator, type) or not all(hasattr(self.estimator, name) for name in methods):
            raise InputError(
                'Give an estimator that predicts, then a formula: wm.Estimator(Ridge(), "y ~ x").'
            )
        if not isinstance(self.formula, str):
            raise InputError(f'A formula is text, such as "y ~ x", not {self.formula!r}.')
        if any(type(part).__name__ == "FrozenEstimator" for part in _parts(self.estimator)):
            raise InputError(
                "A FrozenEstimator is never refitted, so it may have seen the test rows. Unwrap it."
            )
        parse(self.formula)

    def needs(self, table: pd.DataFrame | None) -> Needs:
        if table is None:
            raise InputError(f"The estimator of {self.formula} needs a table. Pass it after the models.")
        return parse(self.formula).needs(table)

    def bind(self, table: pd.DataFrame | None, seed: int) -> "EstimatorFit":
        from sklearn.base import is_classifier

        assert table is not None
        formula, classifies = parse(self.formula), is_classifier(self.estimator)
        response = formula.response(table)
        values, findings = _read_response(response, classifies)
        features = Features(formula, table, any(map(_takes_text, _parts(self.estimator))))
        probable = classifies and hasattr(self.estimator, "predict_proba")
        event = response.events()[1] if classifies or not response.numeric else None
        target = Target(table.index, response.name, values, True if probable else None, event=event)
        classes = _classes(response) if classifies else None
        transformed = response.transform is not None
        refits = EstimatorRefits(self.estimator, features, values, seed, transformed, classes, probable)
        return EstimatorFit(target, findings, refits)

    def describe(self) -> str:
        return f"{self.formula}; {' '.join(repr(self.estimator).split())}"


def refuse_bare(estimator: Any) -> NoReturn:
    name = type(estimator).__name__
    raise InputError(
        f'{name} needs a formula that names its columns: wm.Estimator({name}(...), "y ~ x + z").'
    )


class EstimatorFit(Fit):
    kind = "scikit-learn"

    def __init__(self, target: Target, findings: list[Finding], refits: Refits) -> None:
        self.target, self.findings, self.refits = target, findings, refits


@dataclass(frozen=True, eq=False)
class Points(Predictive):
    """Predictions with no distribution around them."""

    values: Floats

    def mean(self) -> Floats:
        return self.values


@dataclass(frozen=True, eq=False)
class ClassChances(Predictive):
    """Rows × the two classes, and the class that was observed."""

    chances: Floats
    observed: Floats

    def mean(self) -> Floats:
        return self.chances[:, 1]

    def log_density(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(np.choose(self.observed.astype(int), self.chances.T))


@dataclass(eq=False, repr=False)
class EstimatorRefits(Refits):
    estimator: Any
    features: Features
    y: Floats
    seed: int
    transformed: bool
    classes: Ints | None
    has_density: bool = False

    def predict(self, splits: Sequence[Split]) -> Iterator[Predictive]:
        for split in track(splits, "fold"):
            try:
                predictive = self._refit(split)
            except Exception as error:
                reason = next((line for line in str(error).splitlines() if line.strip()), "")
                raise FitError(f"{type(error).__name__} in a fold: {reason}") from error
            yield predictive

    def _refit(self, split: Split) -> Predictive:
        (train, test), y = self.features.of(split), self.y[split.train]
        model = _seeded_clone(self.estimator, self.seed)
        if self.transformed:
            transform = self.features.formula.response(self.features.table.take(split.train)).transform
            assert transform is not None
            model.fit(train, transform.forward(y))
            return Points(transform.inverse(_predicted(model, test)))
        if self.classes is None:
            model.fit(train, y)
            return Points(_predicted(model, test))
        model.fit(train, self.classes[y.astype(int)])
        if not self.has_density:
            return Points((_predicted(model, test) == self.classes[1]).astype(np.float64))
        chances = np.zeros((len(test), 2))  # The training rows may have held only one class.
        chances[:, np.searchsorted(self.classes, model.classes_)] = model.predict_proba(test)
        return ClassChances(chances, self.y[split.test])


def _predicted(model: Any, test: pd.DataFrame) -> Floats:
    return np.asarray(model.predict(test), np.float64).reshape(len(test))


def _classes(response: Response) -> Ints:
    """The two labels that a classifier sees. Whole numbers are kept, since `class_weight` refers to them."""
    labels = np.unique(response.values)
    whole = len(labels) == 2 and (labels == np.rint(labels)).all()
    return labels.astype(np.intp) if whole else np.arange(2)


def _read_response(response: Response, classifies: bool) -> tuple[Floats, list[Finding]]:
    if response.trials is not None:
        raise InputError("An estimator predicts one column, not cbind(successes, failures).")
    if classifies and not response.two_valued:
        raise InputError(f"A classifier needs a response with two values, and {response.name} is not one.")
    if classifies or not response.numeric:
        values, event = response.events()
        return values, [Finding("event", f"The event is {response.name} = {event}.")]
    if response.transform is None or response.transform.linear:
        return response.values, []
    message = (
        f"It is fitted to {response.transform.text}, and its predictions are turned back and scored on "
        f"{response.name}. They are then nearer a median than a mean, which costs some squared error."
    )
    return response.values, [Finding("back_transformed", message)]


def _parts(thing: Any) -> Iterator[Any]:
    """An estimator and all that it is made of, down to the splitters and the estimators in a grid."""
    yield thing
    if hasattr(thing, "get_params") and not isinstance(thing, type):
        thing = thing.get_params(deep=False)
    inner = thing.values() if isinstance(thing, Mapping) else thing if isinstance(thing, list | tuple) else ()
    for part in inner:
        yield from _parts(part)


def _takes_text(part: Any) -> bool:
    kinds = [kind.__name__ for kind in type(part).__mro__]
    named = np.ndim(getattr(part, "categorical_features", 0)) > 0
    return named or any(kind.endswith(("ColumnTransformer", "Encoder", "Vectorizer")) for kind in kinds)


def _seeded_clone(estimator: Any, seed: int) -> Any:
    from sklearn.base import clone

    model = clone(estimator)
    for part in _parts(model):
        if getattr(part, "random_state", 0) is None and not isinstance(part, type):
            part.random_state = int(seed)
    return model
