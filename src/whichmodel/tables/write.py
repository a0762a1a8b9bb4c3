"""Writing a file whole or not at all."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from whichmodel.core.errors import InputError


def check_writable(path: str | Path, inputs: Collection[Path] = ()) -> None:
    """Refuse, before any long work, a path that cannot or must not be written."""
    with _explained(path):
        target = _target(path)
        if target.is_dir() or str(path).endswith(("/", os.sep)):
            raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {target.parent}.")
        if target.is_file() and any(_is_same(target, given) for given in inputs):
            raise InputError(f"Writing {path} would overwrite an input. Choose another name.")
        needed = [target] if _is_stream(target) else [target.parent, target]
        if any(place.exists() and not os.access(place, os.W_OK) for place in needed):
            raise InputError(f"Cannot write {path}: permission denied.")


def write_atomically(path: str | Path, text: str | bytes, *, inputs: Collection[Path] = ()) -> None:
    """Write the whole of it, with any text as UTF-8, or leave the path as it was."""
    check_writable(path, inputs)
    content = text.encode(errors="backslashreplace") if isinstance(text, str) else text
    with _explained(path):
        target = _target(path)
        if _is_stream(target):
            target.write_bytes(content)
            return
        # Not tempfile, whose files only their owner may read.
        draft = target.with_name(f".{os.urandom(8).hex()}.part")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _target(path: str | Path) -> Path:
    """The file behind any links, so that a link is written through and not replaced."""
    given = Path(path).expanduser()
    return given if _is_stream(given) else Path(os.path.realpath(given))


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/null, which must never be replaced by a file."""
    return path.is_fifo() or path.is_char_device()


def _is_same(target: Path, given: str | Path) -> bool:
    source = Path("/dev/stdin" if str(given) == "-" else given).expanduser()
    return source.exists() and target.samefile(source)


@contextmanager
def _explained(path: str | Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
