"""How far the work has got. Loops count here, and `present.progress` may watch."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

Item = TypeVar("Item")


@dataclass(eq=False)
class Loop:
    description: str
    total: int
    done: int = 0

    def advance(self, steps: int = 1) -> None:
        self.done = min(self.done + steps, self.total - 1)


@dataclass
class Progress:
    """The loops that are running, outermost first."""

    loops: list[Loop] = field(default_factory=list)

    @property
    def share(self) -> float:
        """Of the outermost loop, counting the part of its present step that the inner loops have done."""
        share = 0.0
        for loop in self.loops[::-1]:
            share = (loop.done + share) / max(loop.total, 1)
        return share

    @property
    def description(self) -> str:
        return ", ".join(f"{loop.description} {loop.done + 1:,}/{loop.total:,}" for loop in self.loops[:])


watched: ContextVar[Progress | None] = ContextVar("watched", default=None)


@contextmanager
def counting(description: str, total: int) -> Iterator[Loop]:
    loops = (watched.get() or Progress()).loops
    loops.append(loop := Loop(description, total))
    try:
        yield loop
    finally:
        loops.remove(loop)


def track(items: Iterable[Item], description: str, total: int = 0) -> Iterator[Item]:
    with counting(description, len(items) if isinstance(items, Sized) else total) as loop:
        for item in items:
            yield item
            loop.advance()
