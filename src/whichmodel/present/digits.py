"""How many digits a number gets. This is the only place where a table is rounded."""

import math
from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from statistics import median_low

import pandas as pd

from whichmodel.present.text import printable

Writer = Callable[[float], str]

_PLAIN = (1e-4, 1e7)  # Numbers that are typically outside this range get a power of ten.
_HUGE = 1e11  # From here on, even a count or a total gets one.
_MOST_DIGITS = 12  # An error smaller than this would show is taken for rounding.


def written(values: Iterable[float]) -> list[str]:
    """Numbers for a sentence, at one precision."""
    column = list(values)
    return list(map(column_writer(column), column))


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def all_whole(column: Iterable[float]) -> bool:
    return all(value == round(value) for value in _finite(column))


def column_writer(column: Sequence[float], decimals: int | None = None, p_value: bool = False) -> Writer:
    """How to write each value of one column. Its typical value sets the precision, not its largest."""
    finite = _finite(column)
    typical = median_low([abs(value) for value in finite if value] or [1])
    stated = 3 if p_value and decimals is None else decimals
    extra = _extra_digits(finite, typical) if stated is None else 0
    are_counts = all_whole(finite) and typical < _HUGE
    if stated is None and not (are_counts or _PLAIN[0] <= typical < _PLAIN[1]):
        digits = 2 + extra
        return _for_any_cell(lambda value: f"{value:.{digits}e}" if value else "0")
    if stated is not None:
        places = stated
    else:
        places = 0 if are_counts else max(2 - _power(_least(finite, typical)) + extra, 0)
    huge = min(max(10.0 ** min(8 - places, 6), 1e3 * typical), _HUGE)
    tiny = 0 if stated is not None else 10.0**-places

    def write(value: float) -> str:
        if p_value and value < 10.0**-places:
            return f"<{10.0**-places:.{places}f}"
        return f"{value:.2e}" if abs(value) >= huge or 0 < abs(value) < tiny else f"{value:z,.{places}f}"

    return _for_any_cell(write)


def row_writer(estimate: float, error: float, others: Sequence[float] = ()) -> Writer:
    """For an estimate and what shares its units: three digits of it, and at least two of its error.

    >>> list(map(row_writer(0.61023, 0.05871), [0.61023, 0.05871]))
    ['0.610', '0.059']
    >>> list(map(row_writer(3.104e-6, 5.9e-7), [3.104e-6, 5.9e-7]))
    ['3.10e-06', '0.59e-06']
    """
    sizes = [abs(value) for value in _finite([estimate, error]) if value]
    sizes = sizes or [abs(value) for value in _finite(others) if value] or [1]
    power = _power(max(sizes))
    digits = 3
    if _finite([error]) and error > 0 and (needed := power - _power(error) + 2) <= _MOST_DIGITS:
        digits = max(digits, needed)
    is_plain = _PLAIN[0] <= max(sizes) < max(_PLAIN[1], 10.0 ** (digits + 1))
    shift = 0 if is_plain else max(power, -300)
    places = max(digits - 1 - power + shift, 0)

    def write(value: float) -> str:
        scaled = value / 10.0**shift
        # An error that is not 0 must not look it.
        if value and (
            abs(scaled) >= 10.0 ** (_MOST_DIGITS + 2) or (value == error and abs(scaled) < 10.0**-places)
        ):
            return f"{value:.1e}"
        return f"{scaled:z,.{places}f}" + (f"e{shift:+03d}" if shift else "")

    return _for_any_cell(write)


def _for_any_cell(write: Writer) -> Writer:
    def cell(value: float) -> str:
        if pd.isna(value) is True:
            return ""
        return write(value) if is_number(value) and math.isfinite(value) else printable(value)

    return cell


def _finite(values: Iterable[float]) -> list[float]:
    return [value for value in values if is_number(value) and math.isfinite(value)]


def _power(size: float) -> int:
    return math.floor(math.log10(size))


def _least(values: Sequence[float], typical: float) -> float:
    """The smallest size that needs three digits."""
    return min((abs(value) for value in values if abs(value) > typical / 5), default=typical)


def _extra_digits(values: Sequence[float], typical: float) -> int:
    """Up to two more than three, where the values would otherwise look alike."""
    middle = median_low(values or [0])
    gaps = [abs(value - middle) for value in values if not math.isclose(value, middle)]
    if not (gaps := _finite(gaps)):
        return 0
    return min(max(_power(_least(values, typical)) - 2 - _power(median_low(gaps)), 0), 2)
