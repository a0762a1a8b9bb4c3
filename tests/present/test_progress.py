import io
import threading

import pytest
from simulated import regression

import whichmodel as wm
from whichmodel.core import progress as counts
from whichmodel.core.progress import Progress, track
from whichmodel.present import progress


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.drawn = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        if "[outer] 1/2, inner 1/3" in text:
            self.drawn.set()
        return super().write(text)


def attach_terminal(monkeypatch, patience):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_PATIENCE", patience)
    monkeypatch.setattr("sys.stderr", screen := Terminal())
    return screen


def test_nothing_is_shown_without_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE", 0)
    with progress.progress_bar():
        assert list(track(iter("abc"), "Fitting")) == ["a", "b", "c"]
    assert capsys.readouterr() == ("", "")


def test_nothing_is_shown_for_quick_work(monkeypatch):
    screen = attach_terminal(monkeypatch, patience=600)
    with progress.progress_bar():
        assert list(track(range(3), "Fitting")) == [0, 1, 2]
    assert screen.getvalue() == ""


def test_the_bar_names_the_inner_work_and_an_error_takes_it_down(monkeypatch):
    screen = attach_terminal(monkeypatch, patience=0)
    with pytest.raises(KeyboardInterrupt), progress.progress_bar():
        for _ in track(range(2), "[outer]"):
            for _ in track(range(3), "inner"):
                assert screen.drawn.wait(60)
                raise KeyboardInterrupt
    assert "\x1b[?25h" in screen.getvalue()  # the cursor is back
    assert not progress._screen.locked()


@pytest.fixture
def watched():
    token = counts.watched.set(seen := Progress())
    yield seen
    counts.watched.reset(token)


def test_inner_loops_count_towards_the_share(watched):
    shares = [watched.share for _ in track(range(2), "outer") for _ in track(range(4), "inner")]
    assert shares == [step / 8 for step in range(8)]


def test_one_model_alone_advances_fold_by_fold(watched, monkeypatch):
    shares, advance = [], counts.Loop.advance

    def noting(loop, steps=1):
        if loop.description == "fold":
            shares.append(watched.share)
        advance(loop, steps)

    monkeypatch.setattr(counts.Loop, "advance", noting)
    wm.compare("y ~ x", regression("poisson"), family="poisson", cv=5)
    assert len(set(shares)) == 5 and shares == sorted(shares)
    assert not watched.loops
