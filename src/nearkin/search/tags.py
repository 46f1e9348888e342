"""Labels and times in any container, as numbers that are equal, or in order, where they are."""

from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import NearkinError
from nearkin.search.kernels.row_filter import Tags
from nearkin.search.tensor import device_of, off_device

Values = NDArray[Any]

_TIME_TYPES = {"M": (date, np.datetime64), "m": (timedelta, np.timedelta64)}
_EXACT_AS_FLOAT = 2**53


def values_of(given: Any) -> Values:
    """An array of the same values, where NumPy's own conversion would change some."""
    if isinstance(given, list | tuple):
        # NumPy would make strings of the numbers, and another axis of the tuples.
        if len(given) and device_of(given[0]) is not None:  # A tensor hashes by identity.
            given = [off_device(each)[()] if device_of(each) else each for each in given]
        return np.fromiter(given, object, len(given))
    values = np.asarray(off_device(given))
    if isinstance(given, np.ma.MaskedArray) and np.ma.is_masked(given):
        objects = np.fromiter(values.flat, object).reshape(values.shape)
        objects[given.mask] = None
        return objects
    # A frame's column of integers comes as floats once one of them is missing.
    is_floats = values.dtype.kind == "f" and hasattr(given, "to_list")
    if is_floats and (abs(values) >= _EXACT_AS_FLOAT).any():
        return np.fromiter(given, object, len(given))
    return values


def codes_of(stored: Values, queries: Values) -> Tags:
    """Integers that are equal where the labels are. Missing labels equal each other."""
    if stored.dtype.kind == queries.dtype.kind in "biu":
        return Tags(stored.astype(np.int64), queries.astype(np.int64))
    labels = _joined(stored, queries)
    if labels.dtype != object:
        codes = np.unique(labels, return_inverse=True)[1].astype(np.int64)
        return Tags(*np.split(codes, [len(stored)]))
    seen: dict[Any, int] = {}
    known = (None if _is_missing(label) else label for label in labels)
    try:
        codes = np.array([seen.setdefault(label, len(seen)) for label in known], np.int64)
    except TypeError as error:
        raise NearkinError(f"A label has an {error}. Use numbers or strings.") from error
    return Tags(*np.split(codes, [len(stored)]))


def times_of(stored: Values, queries: Values) -> Tags:
    """Floats in the order of the values, and NaN for a missing one."""
    if stored.dtype.kind == queries.dtype.kind == "f":
        return Tags(stored.astype(np.float64), queries.astype(np.float64))
    # By rank, since a float cannot tell neighbouring nanoseconds or large integers apart.
    values = _joined(stored, queries)
    gaps = np.vectorize(_is_missing, [bool])(values) if values.dtype == object else values != values
    ranks = np.full(len(values), np.nan)
    try:
        if values.dtype == object and any(map(_is_time, values[~gaps])):
            raise TypeError("only some are dates, or durations")
        ranks[~gaps] = np.unique(values[~gaps], return_inverse=True)[1]
    except TypeError as error:
        raise NearkinError(
            f"The values of before cannot be put in order ({error}). "
            "Give numbers on both sides, or dates on both sides."
        ) from error
    return Tags(*np.split(ranks, [len(stored)]))


def _joined(stored: Values, queries: Values) -> Values:
    if stored.dtype == queries.dtype != object:
        return np.concatenate([stored, queries])
    for kind in _TIME_TYPES:
        if _holds_times(stored, kind) and _holds_times(queries, kind):
            return _ranked_times(stored, queries, kind)
    if stored.dtype.kind == queries.dtype.kind:
        return np.concatenate([stored, queries])
    # Joined as they are, 1 and "1" would become one label, and so would large integers as floats.
    # A cast to objects would turn nanoseconds into integers.
    both = [np.fromiter(s, object) if s.dtype.kind in _TIME_TYPES else s for s in (stored, queries)]
    return np.concatenate(both, dtype=object)


def _is_time(value: Any) -> bool:
    return isinstance(value, _TIME_TYPES["M"] + _TIME_TYPES["m"])


def _holds_times(values: Values, kind: str) -> bool:
    """Whether all that are present are dates (kind "M"), or durations (kind "m")."""
    types = _TIME_TYPES[kind]
    return values.dtype.kind == kind or all(isinstance(v, types) or _is_missing(v) for v in values)


def _ranked_times(stored: Values, queries: Values, kind: str) -> Values:
    """Floats in the order of times of any type and unit, and NaN for a missing one.

    No one unit serves: nanoseconds overflow before the year 9999, which often stands for "never".
    """
    sides = (_in_two_units(side, kind) for side in (stored, queries))
    micro, nano = map(np.concatenate, zip(*sides, strict=True))
    ranks = np.unique(micro.view(np.int64), return_inverse=True)[1]
    return np.where(np.isnat(micro), np.nan, 1000.0 * ranks + nano.view(np.int64))


def _in_two_units(values: Values, kind: str) -> tuple[Values, Values]:
    """Whole microseconds, and the nanoseconds left over."""
    if values.dtype.kind == kind:
        micro = values.astype(f"{kind}8[us]")
        return micro, (values - micro).astype("m8[ns]")
    times = [_numpy_time(value, kind) for value in values]
    micro = np.array(times, f"{kind}8[us]")
    return micro, np.array([t - whole for t, whole in zip(times, micro, strict=True)], "m8[ns]")


def _numpy_time(value: Any, kind: str) -> Any:
    """A time with a zone becomes UTC, which is how polars hands one to NumPy."""
    make: Any = _TIME_TYPES[kind][1]
    if _is_missing(value):
        return make("NaT", "us")
    if hasattr(value, "to_numpy"):  # pandas' own types hold nanoseconds.
        return value.to_numpy()
    if isinstance(value, datetime) and value.tzinfo:
        return make(value.astimezone(UTC).replace(tzinfo=None))
    return make(value)


def _is_missing(value: Any) -> bool:
    """None, or what is not plainly equal to itself: NaN, NaT and pandas' NA."""
    equal = value == value
    return value is None or not (equal is True or equal is np.True_ or np.ndim(equal) > 0)
