"""Files and other libraries' tables as DataFrames."""

import math
import os
import sys
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from whichmodel.core.errors import InputError

MAX_BYTES = 2 * 10**9
SAVED_HEADER = "whichmodel.json"
_LONG = 2**22  # bytes, from which a file is worth reading in place
_TOP = 2**17  # bytes that show how such a file is laid out
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARCHIVES = (b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


def read_table(source: str | Path, sheet: str | None = None, *, to_predict: bool = False) -> pd.DataFrame:
    """The table in a local file, or on standard input for "-", indexed by the file's own line numbers.

    The content tells the format, whatever the extension. Pass the columns through `select` before use:
    that is where a problem in one of them is raised.
    """
    from whichmodel.tables.delimited import split_text
    from whichmodel.tables.frame import as_frame

    name = "standard input" if source == "-" else str(source)
    if source != "-" and sheet is None and (table := _read_in_place(source, to_predict)) is not None:
        return table
    content = _content(source, name)
    try:
        if is_saved_result(content):
            raise InputError(
                "It is a saved result, not a table. The commands show and predict take it first."
            )
        if content.startswith(_WORKBOOKS):
            from whichmodel.tables.workbook import split_workbook

            grid, findings = split_workbook(content, sheet)
            return as_frame(grid, None, findings, to_predict)
        if sheet is not None:
            raise InputError(f"It is not a workbook, so it has no sheet {sheet!r}.")
        if content.startswith(b"PAR1") and b"\0" in content[:1000]:
            return _parquet(content)
        return as_frame(*split_text(_as_utf8(content)), [], to_predict)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def as_table(data: Any) -> pd.DataFrame:
    """A pandas, Polars or Arrow table, a dict of arrays or a path, as a DataFrame with text for names.

    >>> as_table({"x": [1, 2], 2024: [3, 4]}).columns.tolist()
    ['x', '2024']
    """
    if isinstance(data, str | os.PathLike):
        return read_table(os.fspath(data))
    table = data if isinstance(data, pd.DataFrame) else _converted(data)
    if table.columns.inferred_type == "string":
        return table
    parts = (name if isinstance(name, tuple) else (name,) for name in table.columns)
    return table.set_axis(["_".join(filter(None, map(str, name))) for name in parts], axis=1)


def as_new_rows(data: Any) -> Any:
    """A path becomes its table, with a row for each that is to be predicted."""
    return read_table(os.fspath(data), to_predict=True) if isinstance(data, str | os.PathLike) else data


def is_saved_result(start: bytes) -> bool:
    """By the name of a zip's first member."""
    return start.startswith(SAVED_HEADER.encode(), 30) and start.startswith(b"PK")


def _converted(data: Any) -> pd.DataFrame:
    try:
        if isinstance(data, pd.Series):
            return data.to_frame()
        if isinstance(data, Mapping):
            return pd.DataFrame(dict(data), copy=False)
        if hasattr(data, "__arrow_c_stream__"):
            return (data if hasattr(data, "to_pandas") else pa.table(data)).to_pandas().pipe(pd.DataFrame)
        if getattr(getattr(data, "dtype", None), "names", None) or (
            isinstance(data, list) and data and isinstance(data[0], Mapping)
        ):
            return pd.DataFrame(data)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Cannot make a table of the data: {error}. Give each column one value per row."
        ) from None
    raise InputError(
        "The data must be a table with named columns (pandas, Polars, Arrow or a dict of arrays) or a file's "
        f"path, not {type(data).__name__}."
    )


def _read_in_place(path: str | Path, to_predict: bool) -> pd.DataFrame | None:
    """A long text file that needs no mending. Any other is loaded whole, and its faults are named then."""
    from whichmodel.tables.delimited import split_long
    from whichmodel.tables.frame import as_frame

    with suppress(OSError, InputError):
        if _LONG < (path := Path(path).expanduser()).stat().st_size <= MAX_BYTES:
            with path.open("rb") as file:
                data = mmap(file.fileno(), 0, access=ACCESS_READ)
            top = data[: data.rfind(b"\n", 0, _TOP) + 1]
            if _as_utf8(top) == top and (split := split_long(data, top)):
                return as_frame(*split, [], to_predict)
    return None


def _content(source: str | Path, name: str) -> bytes:
    if source == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("Nothing is piped to standard input. Pipe a table in, or name a file.")
    too_large = InputError(
        f"{name} is larger than the limit of {MAX_BYTES / 1e9:g} GB. Keep fewer rows or columns."
    )
    try:
        path = None if source == "-" else Path(source).expanduser()
        size = path.stat().st_size if path else 0
        if size > MAX_BYTES:
            raise too_large
        with path.open("rb") if path else nullcontext(sys.stdin.buffer) as stream:
            blocks = [stream.read(size)] if size else []
            while block := stream.read(1 << 20):  # a pipe does not tell its size
                blocks.append(block)
                if (size := size + len(block)) > MAX_BYTES:
                    raise too_large
    except FileNotFoundError:
        advice = " Only local files are read: download it first." if "://" in name else ""
        raise InputError(f"There is no file {name}.{advice}") from None
    except OSError as error:
        raise InputError(f"Cannot read {name[:200]}: {error.strerror}.") from None
    return b"".join(blocks)


def _as_utf8(content: bytes) -> bytes:
    from charset_normalizer import from_bytes

    if content.startswith(_ARCHIVES):
        raise InputError("The file is compressed. Unpack it first.")
    # The first encoding that is valid wins. The library's score for natural text misjudges short tables.
    match = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if match is None or (start := str(match)[:1000]).count("\0") > len(start) / 4:
        raise InputError(
            "This is not a workbook, Parquet, or text in UTF-8, Windows-1252 or UTF-16 with a byte-order "
            "mark. Save it as CSV in UTF-8."
        )
    return content if match.encoding == "utf_8" else str(match).encode()


def _parquet(content: bytes) -> pd.DataFrame:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(pa.BufferReader(content)).read().to_pandas(date_as_object=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The Parquet file is damaged: {error}") from None
    named = [name for name in table.index.names if name is not None and name not in table.columns]
    table = as_table(table.reset_index(named) if named else table)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="row"))
