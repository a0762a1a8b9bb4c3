"""A progress bar for work that turns out to be long."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from whichmodel.core.progress import Progress, watched
from whichmodel.present.text import printable

_PATIENCE = 0.5  # seconds
_screen = threading.Lock()


@contextmanager
def progress_bar() -> Iterator[None]:
    """On a terminal, show the loops that run inside, once they have lasted half a second."""
    if not (sys.stderr and sys.stderr.isatty() and _screen.acquire(blocking=False)):
        yield
        return
    bar = _Bar()
    token = watched.set(bar.progress)
    try:
        bar.start()
        yield
    finally:
        watched.reset(token)
        bar.finished.set()
        _screen.release()
        bar.join()


class _Bar(threading.Thread):
    """Draws from its own thread, so that it appears even while the first step is being worked on."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.progress, self.finished = Progress(), threading.Event()

    def run(self) -> None:
        if self.finished.wait(_PATIENCE):
            return
        from rich import progress
        from rich.console import Console

        label = progress.TextColumn("{task.description}", markup=False)
        columns = progress.BarColumn(20), progress.TaskProgressColumn(), progress.TimeElapsedColumn(), label
        with progress.Progress(
            *columns, console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
        ) as bar:
            task = bar.add_task("", total=1.001)  # Never complete, or its clock would stop.
            while not self.finished.wait(0.1):
                description = printable(self.progress.description)
                bar.update(task, completed=self.progress.share, description=description, refresh=True)
