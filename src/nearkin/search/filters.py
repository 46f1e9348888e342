"""The filters that a caller gives a search, checked and coded as the sieve that a scan applies."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import NearkinError
from nearkin.search.kernels.arrays import Flags, Ints
from nearkin.search.kernels.sieve import NO_CODES, NO_MASK, NO_TIMES, OPEN_SIEVE, Sieve, Tags
from nearkin.search.tensor import off_device

Values = NDArray[Any]


class Filters(NamedTuple):
    """The filters of `Index.search`, each None or as that method takes it."""

    groups: Any = None
    allowed: Any = None
    same: Any = None
    before: Any = None

    @property
    def are_absent(self) -> bool:
        return self.groups is self.allowed is self.same is self.before is None

    def for_queries(self, which: slice | Ints) -> Self:
        """The filters of some of the queries. Each pair must be of arrays."""
        if self.are_absent:
            return self
        groups, same, before = (
            pair and (pair[0], pair[1][which]) for pair in (self.groups, self.same, self.before)
        )
        return type(self)(groups, self.allowed, same, before)

    def for_rows(self, which: Ints) -> Self:
        """The filters of some of the stored rows."""
        groups, same, before = (
            pair and (pair[0][which], pair[1]) for pair in (self.groups, self.same, self.before)
        )
        return type(self)(
            groups, None if self.allowed is None else self.allowed[which], same, before
        )


NO_FILTERS = Filters()


def sieve_for(filters: Filters, n_numbers: int, asking: int | Ints) -> Sieve:
    """`asking` is how many queries there are or, in a self-search, their row numbers."""
    if filters.are_absent:
        return OPEN_SIEVE

    def tags(name: str, coded: Callable[[Values, Values], Tags], unused: Tags) -> Tags:
        given = getattr(filters, name)
        return unused if given is None else coded(*_both_sides(name, given, n_numbers, asking))

    return Sieve(
        NO_MASK if filters.allowed is None else _mask(filters.allowed, n_numbers),
        tags("groups", _codes, NO_CODES),
        tags("same", _codes, NO_CODES),
        tags("before", _times, NO_TIMES),
    )


def without_selves(sieve: Sieve, n_numbers: int, asking: Ints) -> Sieve:
    """The sieve of a self-search. Without groups, each row is a group of its own."""
    if len(sieve.groups.stored):
        return sieve
    return sieve._replace(groups=Tags(np.arange(n_numbers, dtype=np.int64), asking))


def _both_sides(name: str, given: Any, n_numbers: int, asking: int | Ints) -> tuple[Values, Values]:
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    if isinstance(asking, int):
        if not is_pair:
            raise NearkinError(
                f"With queries, {name} must label both sides. "
                f"Pass {name}=(stored_labels, query_labels)."
            )
        stored = _values(name, given[0], n_numbers, "stored rows")
        return stored, _values(name, given[1], asking, "queries")
    # A pair of groups could put a row outside its own group, and so among its own neighbours.
    if name != "groups" and is_pair and np.ndim(given[0]):
        stored, asked = (_values(name, side, n_numbers, "stored rows") for side in given)
    else:
        stored = asked = _values(name, given, n_numbers, "stored rows")
    return stored, asked[asking]


def _values(name: str, given: Any, count: int, owners: str) -> Values:
    # NumPy would make strings of a list's numbers, and another axis of its tuples.
    listed = isinstance(given, list | tuple)
    values = np.fromiter(given, object, len(given)) if listed else np.asarray(off_device(given))
    if values.shape != (count,):
        removed = ", removed ones too" * (owners == "stored rows")
        raise NearkinError(
            f"{name} has shape {values.shape} for {count:,} {owners}. Give one for each{removed}."
        )
    return values


def _mask(given: Any, n_numbers: int) -> Flags:
    mask = _values("allowed", np.asarray(off_device(given)), n_numbers, "stored rows")
    if mask.dtype != np.bool_:
        raise NearkinError(
            f"allowed holds {mask.dtype} values. Give True or False for each stored row."
        )
    return mask.copy()


def _joined(stored: Values, asked: Values) -> Values:
    # Joined as they are, 1 and "1" would become one label, and so would large integers as floats.
    return np.concatenate([stored, asked], dtype=None if _alike(stored, asked) else object)


def _alike(stored: Values, asked: Values) -> bool:
    return stored.dtype.kind == asked.dtype.kind


def _codes(stored: Values, asked: Values) -> Tags:
    """Integers that are equal where the labels are. Missing labels equal each other."""
    if _alike(stored, asked) and stored.dtype.kind in "biu":
        return Tags(stored.astype(np.int64), asked.astype(np.int64))
    labels = _joined(stored, asked)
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


def _times(stored: Values, asked: Values) -> Tags:
    """Floats in the order of the values, and NaN for a missing one."""
    if _alike(stored, asked) and stored.dtype.kind == "f":
        return Tags(stored.astype(np.float64), asked.astype(np.float64))
    # By rank, since a float cannot tell neighbouring nanoseconds or large integers apart.
    values = _joined(stored, asked)
    gaps = np.vectorize(_is_missing, [bool])(values) if values.dtype == object else values != values
    ranks = np.full(len(values), np.nan)
    try:
        ranks[~gaps] = np.unique(values[~gaps], return_inverse=True)[1]
    except TypeError as error:
        raise NearkinError(
            f"The values of before cannot be put in order ({error}). "
            "Give numbers on both sides, or dates on both sides."
        ) from error
    return Tags(*np.split(ranks, [len(stored)]))


def _is_missing(value: Any) -> bool:
    """None, or what is not plainly equal to itself: NaN, NaT and pandas' NA."""
    equal = value == value
    return value is None or not (equal is True or equal is np.True_ or np.ndim(equal) > 0)
