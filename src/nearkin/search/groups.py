"""Group labels, as the integer codes by which a scan leaves rows out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import NearkinError
from nearkin.search.kernels.roster import NO_GROUPS, Groups


def groups_among_rows(labels: Any, n_rows: int) -> Groups:
    """The groups of a self-search. Without labels, each row is a group of its own."""
    if labels is None:
        codes = np.arange(n_rows, dtype=np.int64)
    else:
        codes = _codes(_labels(labels, n_rows, "stored rows"))
    return Groups(codes, codes)


def groups_for_queries(pair: Any, n_rows: int, n_queries: int) -> Groups:
    """The groups of a search with queries, from (the stored rows' labels, the queries' labels)."""
    if pair is None:
        return NO_GROUPS
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise NearkinError(
            "With queries, groups must label both sides. Pass groups=(stored_labels, query_labels)."
        )
    stored, asked = _labels(pair[0], n_rows, "stored rows"), _labels(pair[1], n_queries, "queries")
    # Joined as they are, 1 and "1" would become one label, and so would large integers as floats.
    common = None if stored.dtype.kind == asked.dtype.kind else object
    codes = _codes(np.concatenate([stored, asked], dtype=common))
    return Groups(codes[:n_rows], codes[n_rows:])


def _labels(given: Any, count: int, owners: str) -> NDArray[Any]:
    listed = isinstance(given, list | tuple)
    labels = np.fromiter(given, object, len(given)) if listed else np.asarray(given)
    if labels.shape != (count,):
        raise NearkinError(
            f"groups has shape {labels.shape} for {count:,} {owners}. Give one label for each."
        )
    return labels


def _codes(labels: NDArray[Any]) -> NDArray[np.int64]:
    if labels.dtype.kind in "biu":
        return labels.astype(np.int64)
    if labels.dtype != object:
        return np.unique(labels, return_inverse=True)[1].astype(np.int64)
    seen: dict[Any, int] = {}
    # NaN is unequal to itself. It joins None, so that missing labels are one group in any dtype.
    known = (None if isinstance(label, float) and np.isnan(label) else label for label in labels)
    try:
        return np.array([seen.setdefault(label, len(seen)) for label in known], np.int64)
    except TypeError as error:
        raise NearkinError(f"A group label has an {error}. Use numbers or strings.") from error
