"""Which column of one list says the same as which of the other."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.encode.grams import gram_sets
from nearkin.matching.fields import spelled

_SAMPLE = 1000
_LEAST_ALIKE = 0.3
# A column that is left over joins a field whose other side has this much of its words.
_LEAST_CONTAINED = 0.4


class Pairing(NamedTuple):
    """Columns of each list that make one field, and whether by "name", "content" or "request"."""

    left: tuple[str, ...]
    right: tuple[str, ...]
    by: str

    @property
    def name(self) -> str:
        return " = ".join(dict.fromkeys(" + ".join(side) for side in (self.left, self.right)))


def pair_columns(left: pl.DataFrame, right: pl.DataFrame) -> list[Pairing]:
    by_key = {_key(name): name for name in reversed(right.columns)}
    twins = {by_key[_key(n)]: n for n in reversed(left.columns) if _key(n) in by_key}
    found = [Pairing((twins[name],), (name,), "name") for name in reversed(twins)]
    if len(found) == max(left.width, right.width):
        return found
    contents = [{each.name: _Content.of(each) for each in table} for table in (left, right)]
    scores = {
        (first, second): contents[0][first].likeness(contents[1][second])
        for first, second in product(unpaired(left, found, 0), unpaired(right, found, 1))
    }
    for first, second in sorted(scores, key=lambda pair: -scores[pair]):
        is_free = first in unpaired(left, found, 0) and second in unpaired(right, found, 1)
        # With one column each, nothing else can be meant.
        if is_free and (scores[first, second] >= _LEAST_ALIKE or left.width == right.width == 1):
            found.append(Pairing((first,), (second,), "content"))
    for side, table in enumerate((left, right)):
        for name in unpaired(table, found, side):
            found = list(_joining(found, name, side, contents))
    return found


def requested(pairs: list[tuple[str, str]]) -> list[Pairing]:
    """Pairs that share a column make one field, as `first=name` and `last=name` do."""
    found: list[Pairing] = []
    for left, right in pairs:
        sharing = [each for each in found if left in each.left or right in each.right]
        lefts = dict.fromkeys([*(name for each in sharing for name in each.left), left])
        rights = dict.fromkeys([*(name for each in sharing for name in each.right), right])
        found = [each for each in found if each not in sharing]
        found.append(Pairing(tuple(lefts), tuple(rights), "request"))
    return found


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()) or name


def unpaired(table: pl.DataFrame, found: list[Pairing], side: int) -> list[str]:
    return [name for name in table.columns if not any(name in each[side] for each in found)]


class _Content(NamedTuple):
    """Some of a column's cells: the share of each word and run of characters, and their length."""

    dtype: pl.DataType
    words: dict[str, float]
    grams: dict[int, float]
    length: float

    @classmethod
    def of(cls, values: pl.Series) -> "_Content":
        known = values.drop_nulls()
        texts = spelled(known.gather_every(-(-len(known) // _SAMPLE)))
        words = Counter(" ".join(texts).split())
        grams = Counter(gram_sets(texts).indices.tolist())
        return cls(
            values.dtype, _shares(words), _shares(grams), sum(map(len, texts)) / len(texts) + 1
        )

    def likeness(self, other: "_Content") -> float:
        """From 0 to 1, by the Bhattacharyya coefficient. Texts of unlike lengths are less alike."""
        if isinstance(self.dtype, pl.Array) or (
            self.dtype.is_temporal() and other.dtype.is_temporal()
        ):
            is_same = self.dtype == other.dtype
            return max(_LEAST_ALIKE * is_same, _overlap(self.grams, other.grams))
        lengths = min(self.length, other.length) / max(self.length, other.length)
        return (
            (_overlap(self.words, other.words) + _overlap(self.grams, other.grams))
            / 2
            * lengths**0.25
        )

    def contained_in(self, other: "_Content") -> float:
        words = (word for word in self.words.keys() & other.words.keys() if len(word) > 2)
        return sum(self.words[word] for word in words)


def _joining(
    found: list[Pairing], name: str, side: int, contents: list[dict[str, _Content]]
) -> Iterator[Pairing]:
    """The fields, with this column added to the one whose other side has its words, if any has."""
    own, others = contents[side][name], contents[1 - side]
    parts = [max(own.contained_in(others[each]) for each in pairing[1 - side]) for pairing in found]
    for place, pairing in enumerate(found):
        is_home = place == np.argmax(parts) and parts[place] >= _LEAST_CONTAINED
        if is_home and max(others[each].length for each in pairing[1 - side]) > own.length:
            left, right = ((*pairing[s], name) if s == side else pairing[s] for s in (0, 1))
            pairing = Pairing(tuple(left), tuple(right), pairing.by)
        yield pairing


def _shares(counts: Counter[Any]) -> dict[Any, float]:
    total = counts.total()
    return {term: count / total for term, count in counts.items()}


def _overlap(first: dict[Any, float], second: dict[Any, float]) -> float:
    return sum((first[term] * second[term]) ** 0.5 for term in first.keys() & second.keys())
