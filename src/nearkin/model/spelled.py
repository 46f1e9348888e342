"""Ids and labels as a program gives them, spelled as a cell would hold them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from nearkin.errors import NearkinError


def one_or_many(given: Any) -> list[Any]:
    values = given.tolist() if isinstance(given, np.ndarray) else given
    is_many = isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping)
    return list(values) if is_many else [values]


def spelled(value: Any) -> str:
    """An id or a label as a cell would hold it: 7, 7.0 and "7" are one, and a gap is empty."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise NearkinError(
            f"An id or a label is a string or a number, not a {type(value).__name__}. "
            "Give one, or a flat list of them."
        )
    if value is None or not isinstance(is_itself := value == value, bool | np.bool_):
        return ""  # pandas' NA is neither equal nor unequal to itself.
    text = str(value).strip() if is_itself else ""
    if re.search("[\ud800-\udfff]", text):
        raise NearkinError(f"{text!r} is not valid Unicode. Check how it was encoded.")
    return text.removesuffix(".0") if isinstance(value, float | np.floating) else text
