"""Which of these models should I use, and how sure can I be?"""

from importlib import import_module
from typing import TYPE_CHECKING

from whichmodel.core.version import VERSION

__version__ = VERSION

# Each name is imported on first use, so that `import whichmodel` loads no numerical library.
_HOMES = {
    "Estimator": "adapters.estimators.candidate",
    "HeldOut": "adapters.held_out",
    "InputError": "core.errors",
    "Model": "models.model",
    "Posterior": "adapters.posterior",
    "compare": "api.compare",
    "evidence": "api.evidence",
    "point_null": "api.evidence",
    "load": "api.saved.load",
    "loo": "api.pointwise",
    "score": "api.score",
    "search": "api.search",
    "waic": "api.pointwise",
    "study": "api.study",
    "Polynomial": "engine.study.truths",
    "stability": "api.stability",
}
__all__ = [
    "Estimator",
    "HeldOut",
    "InputError",
    "Model",
    "Polynomial",
    "Posterior",
    "compare",
    "evidence",
    "load",
    "loo",
    "point_null",
    "score",
    "search",
    "stability",
    "study",
    "waic",
]

if TYPE_CHECKING:
    from whichmodel.adapters.estimators.candidate import Estimator
    from whichmodel.adapters.held_out import HeldOut
    from whichmodel.adapters.posterior import Posterior
    from whichmodel.api.compare import compare
    from whichmodel.api.evidence import evidence, point_null
    from whichmodel.api.pointwise import loo, waic
    from whichmodel.api.saved.load import load
    from whichmodel.api.score import score
    from whichmodel.api.search import search
    from whichmodel.api.stability import stability
    from whichmodel.api.study import study
    from whichmodel.core.errors import InputError
    from whichmodel.engine.study.truths import Polynomial
    from whichmodel.models.model import Model


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'whichmodel' has no attribute {name!r}")
    return getattr(import_module(f"whichmodel.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
