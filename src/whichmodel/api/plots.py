"""What every result's `plot` has in common."""

import inspect
from collections.abc import Collection
from textwrap import fill

from whichmodel.core.errors import InputError
from whichmodel.core.wording import suggestion


class Plots:
    """Its public methods draw the figures, and printing it lists them."""

    def __repr__(self) -> str:
        methods = inspect.getmembers(type(self), inspect.isfunction)
        figures = {name: method for name, method in methods if _returns_figure(name, method)}
        width = max(map(len, figures), default=0) + len("  ()  ")
        lines = [
            fill(
                _purpose(method),
                100,
                initial_indent=f"  {name}()".ljust(width),
                subsequent_indent=" " * width,
            )
            for name, method in figures.items()
        ]
        return "\n".join(["Each of these methods returns a Matplotlib figure:", *lines])


def drawable(names: list[str], known: Collection[str], able: Collection[str], needs: str) -> list[str]:
    """The same names, if there are any and each is `able` to give what the figure `needs`."""
    for name in names:
        if name not in known:
            raise InputError(f"There is no model {name!r}. {suggestion(str(name), known)}")
        if name not in able:
            raise InputError(f"This figure needs {needs}, which {name!r} does not give.")
    if not names:
        raise InputError(f"This figure needs {needs}, which no model gives.")
    return names


def _returns_figure(name: str, method: object) -> bool:
    return not name.startswith("_") and "Figure" in str(method.__annotations__.get("return"))


def _purpose(method: object) -> str:
    """The first paragraph of its docstring, which `python -OO` strips."""
    return (inspect.getdoc(method) or "A figure.").partition("\n\n")[0]
