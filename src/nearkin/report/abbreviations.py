"""Long names made short enough for a figure, and still told apart."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from rich.cells import cell_len

from nearkin.report.phrases import printable

_NUMBER = r"\d{1,12}(?:[.,]\d{1,6}){0,3}%?"
# A word, as camelCase and digits also part them, with the marks that follow it. One that is very
# long, as in a script with no spaces, comes in pieces.
_WORD = re.compile(
    rf"[\W_]{{0,3}}(?:[A-Z]{{1,12}}(?![a-z])|[A-Z]?[a-z']{{1,12}}|{_NUMBER}|\w)[\W_]?|."
)
_NEGATION = re.compile(r"(no|not|non|none|never|neither|nor|without|cannot|\w+n't)")
_GAP = "…"
_MOST_CHARACTERS = 1000


def abbreviated(names: Sequence[str], most: int) -> list[str]:
    """Each name in about so many letters at most. Different names never come out the same.

    Whole words go. First to stay are a negation, then the words that the fewest other names have,
    and then the earliest.
    """
    distinct = list(dict.fromkeys(names))
    words = [_WORD.findall(printable(name)[:_MOST_CHARACTERS]) for name in distinct]
    uses = Counter(key for own in words for key in set(map(_key, own)))
    short = [_shortened(own, uses, most) for own in words]
    found = dict(zip(distinct, _numbered_apart(short), strict=True))
    return [found[name] for name in names]


def _shortened(words: list[str], uses: Counter[str], most: int) -> str:
    if cell_len(whole := "".join(words)) <= most:
        return whole
    keys = list(map(_key, words))
    negations = {n for n, key in enumerate(keys) if _NEGATION.fullmatch(key)}

    def rank(n: int) -> tuple[object, ...]:
        return n not in negations, n - 1 not in negations, not keys[n], uses[keys[n]], n

    first, *others = sorted(range(len(words)), key=rank)
    kept = {first}
    for n in others:
        if len(kept) < most and cell_len(_joined(words, kept | {n})) <= most:
            kept.add(n)
    return _joined(words, kept)


def _key(word: str) -> str:
    """A sign before a word counts, and other marks around it do not."""
    return re.sub(r"^[ _(]+|[\W_]+$", "", word).casefold()


def _joined(words: list[str], kept: Collection[int]) -> str:
    text = "".join(word if n in kept else _GAP for n, word in enumerate(words))
    return re.sub(f"[ _]?{_GAP}+", _GAP, text)


def _numbered_apart(texts: list[str]) -> list[str]:
    """Two names may differ only in the order of their words, or in what cannot be printed."""
    keys = [" ".join(text.split()) for text in texts]
    uses, seen, numbered = Counter(keys), Counter[str](), []
    for text, key in zip(texts, keys, strict=True):
        seen[key] += 1
        numbered.append(text if uses[key] == 1 else f"{text} #{seen[key]}")
    return numbered
