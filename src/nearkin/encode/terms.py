"""Splitting a text into terms, in any script."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import pairwise
from typing import Literal, TypeAlias

Terms: TypeAlias = Literal["words", "pairs", "characters"]

# Scripts that do not put spaces between words, or (Hangul) that glue particles onto them.
_UNSPACED = (
    "\u0e01-\u0eff"  # Thai, Lao
    "\u0f40-\u0fbc"  # Tibetan
    "\u1000-\u109f"  # Myanmar
    "\u1780-\u17d3"  # Khmer
    "\u3005\u3040-\u30fa\u30fc-\u30ff\uff66-\uff9f"  # kana
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
    "\uac00-\ud7af"  # Hangul
)
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_ASCII_WORD = re.compile(r"\w\w+", re.ASCII)
# Longer "words" are links and pasted data. They seldom recur, and would fill a server's memory.
_LONGEST_RECALLED = 30


def words(text: str) -> list[str]:
    """Lower-cased words of two or more characters, as scikit-learn finds them in Latin scripts.

    A run of a script without spaces gives its characters and each adjacent pair, which stand in
    for words well and need no dictionary.
    """
    text = text.lower()
    if text.isascii():
        return _ASCII_WORD.findall(text)
    found: list[str] = []
    for place, part in enumerate(_UNSPACED_RUN.split(unicodedata.normalize("NFC", text))):
        is_unspaced = place % 2
        found += [*part, *map("".join, pairwise(part))] if is_unspaced else _word().findall(part)
    return found


def words_and_pairs(text: str) -> list[str]:
    found = words(text)
    return found + list(map(" ".join, pairwise(found)))


def characters(text: str) -> list[str]:
    """Runs of two to five characters within each word, which survive typing slips and endings."""
    return [
        run
        for word in unicodedata.normalize("NFC", text.lower()).split()
        for run in (_recalled_runs if len(word) <= _LONGEST_RECALLED else _runs)(word)
    ]


SPLITTERS: dict[Terms, Callable[[str], list[str]]] = {
    "words": words,
    "pairs": words_and_pairs,
    "characters": characters,
}


def _runs(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[at : at + n] for n in range(2, 6) for at in range(len(padded) - n + 1)]


_recalled_runs = lru_cache(maxsize=20_000)(_runs)


@cache
def _word() -> re.Pattern[str]:
    # `\w` leaves out combining marks, and so would cut a Hindi or Tamil word at every vowel.
    marks = "".join(c for c in map(chr, range(0x300, 0xFE00)) if unicodedata.category(c)[0] == "M")
    return re.compile(rf"\w[\w{marks}]+")
