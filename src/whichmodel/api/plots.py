"""What every result's `plot` has in common."""

import inspect
from textwrap import fill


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


def _returns_figure(name: str, method: object) -> bool:
    return not name.startswith("_") and "Figure" in str(method.__annotations__.get("return"))


def _purpose(method: object) -> str:
    """The first paragraph of its docstring, which `python -OO` strips."""
    return (inspect.getdoc(method) or "A figure.").partition("\n\n")[0]
