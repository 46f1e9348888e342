"""Month names in other languages, from the Unicode CLDR by way of Babel."""

import unicodedata
from collections.abc import Collection
from functools import cache

LANGUAGES = (
    *("en", "de", "de_AT", "fr", "es", "pt", "it", "nl", "ru", "pl", "tr", "sv", "da", "nb", "fi"),
    *("cs", "sk", "hu", "ro", "uk", "bg", "el", "ca", "id", "ms", "ar", "he", "hi"),
)
"""The first to have a word decides. Croatian would clash: its October is the Polish November."""

_SHORTEST = 3
_NOT_IN_CLDR = {"mrz": 3, "maerz": 3}


def month_numbers(words: Collection[str]) -> dict[str, int]:
    """The months among these lower-case words. Languages are loaded only while a word is open."""
    found = {word: _NOT_IN_CLDR[word] for word in words if word in _NOT_IN_CLDR}
    for language in LANGUAGES:
        if len(found) == len(words):
            break
        found = {word: month for word, month in _months(language).items() if word in words} | found
    return found


@cache
def _months(language: str) -> dict[str, int]:
    """Each name, in a date or alone, with or without accents, and cut short if that is clear."""
    from babel.dates import get_month_names

    meanings: dict[str, set[int]] = {}
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated"):
            for month, typed in get_month_names(width, context, language).items():
                name = typed.lower().rstrip(".").split()[-1]
                for whole in (name, _without_accents(name)):
                    for spelling in (whole, whole[:_SHORTEST], whole[: _SHORTEST + 1]):
                        meanings.setdefault(spelling, set()).add(month)
    return {spelling: min(months) for spelling, months in meanings.items() if len(months) == 1}


def _without_accents(name: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", name) if not unicodedata.combining(c))
