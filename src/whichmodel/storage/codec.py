"""Plain data as JSON and arrays. Reading builds nothing but the kinds that it is given."""

import datetime
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from whichmodel.storage import frames


@dataclass(frozen=True)
class Kind:
    """A type that can be stored. `build` takes its `parts`, by default the fields of a dataclass."""

    type: type
    parts: Callable[[Any], dict[str, Any]] | None = None
    build: Callable[..., Any] | None = None

    def parts_of(self, value: Any) -> dict[str, Any]:
        if self.parts:
            return self.parts(value)
        return {field.name: getattr(value, field.name) for field in fields(value)}


Kinds = Mapping[str, Kind]
_COMMON: Kinds = {
    "frame": Kind(pd.DataFrame, frames.parts_of_frame, frames.frame),
    "series": Kind(pd.Series, frames.parts_of_series, frames.series),
    "range": Kind(pd.RangeIndex, frames.parts_of_range, pd.RangeIndex),
    "levels": Kind(pd.MultiIndex, frames.parts_of_levels, pd.MultiIndex.from_arrays),
    "index": Kind(pd.Index, frames.parts_of_index, frames.index),
    "date": Kind(datetime.date, lambda day: {"year": day.year, "month": day.month, "day": day.day}),
    "time": Kind(datetime.datetime, lambda time: {"ts_input": time.isoformat()}, pd.Timestamp),
}


class Encoder:
    """An object is listed once in `objects`, after those that it holds. Arrays and bytes are `members`."""

    def __init__(self, kinds: Kinds) -> None:
        self._names = {kind.type: name for name, kind in {**_COMMON, **kinds}.items()}
        self._kinds = {**_COMMON, **kinds}
        self.objects: list[Any] = []
        self.members: dict[str, bytes] = {}
        self._met: dict[int, tuple[object, Any]] = {}  # It holds each, so that no other takes its id.

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.number | np.bool_):
            value = value.item()
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else {"float": str(value)}
        if isinstance(value, list | range):
            return [self.encode(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": self.encode(list(value))}
        if isinstance(value, Mapping):
            return {"pairs": [self.encode(list(pair)) for pair in value.items()]}
        if id(value) not in self._met:
            self._met[id(value)] = value, self._other(value)
        return self._met[id(value)][1]

    def _other(self, value: Any) -> Any:
        if isinstance(value, bytes):
            return {"bytes": self._member(value, "bin")}
        if isinstance(value, np.ndarray):
            np.save(content := BytesIO(), value, allow_pickle=False)
            return {"array": self._member(content.getvalue(), "npy")}
        name = next((self._names[each] for each in type(value).__mro__ if each in self._names), None)
        if name is None or value is pd.NaT:
            if type(value).__module__.startswith("whichmodel"):
                raise TypeError(f"{type(value).__name__} is not among the kinds that are stored.")
            return None if pd.isna(value) is True else str(value)  # An unusual label of a row.
        parts = {key: self.encode(part) for key, part in self._kinds[name].parts_of(value).items()}
        self.objects.append([name, parts])
        return {"object": len(self.objects) - 1}

    def _member(self, content: bytes, extension: str) -> str:
        self.members[name := f"{len(self.members)}.{extension}"] = content
        return name


class Decoder:
    def __init__(self, kinds: Kinds, read: Callable[[str], bytes], objects: Sequence[Any]) -> None:
        self._read, self._objects, known = read, list[Any](), {**_COMMON, **kinds}
        for name, parts in objects:
            build = known[name].build or known[name].type
            self._objects.append(build(**{key: self.decode(part) for key, part in parts.items()}))

    def decode(self, value: Any) -> Any:
        match value:
            case list():
                return [self.decode(item) for item in value]
            case {"object": place}:
                return self._objects[place]
            case {"array": name}:
                return np.lib.format.read_array(BytesIO(self._read(name)), allow_pickle=False)
            case {"bytes": name}:
                return self._read(name)
            case {"tuple": items}:
                return tuple(self.decode(items))
            case {"pairs": pairs}:
                return dict(self.decode(pairs))
            case {"float": text}:
                return float(text)
            case dict():
                raise ValueError("It is of no known form.")
        return value
