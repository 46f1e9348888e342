"""What a model cannot make use of in the rows that it is given: unseen levels, and long texts."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Self

import numpy as np
import polars as pl

from nearkin.model.predictor import Predictor
from nearkin.model.state import State
from nearkin.reading import Table
from nearkin.reading.text import commonest_first, shown
from nearkin.wording import counted

_MOST_KEPT, _MOST_SHOWN = 100, 3
_MOST_COMPARED, _MOST_CHARACTERS = 100, 60


class InputCheck:
    """A tally over any number of batches, so that a long file gets one warning for each column."""

    def __init__(self, predictor: Predictor, stored: pl.DataFrame | None = None) -> None:
        """The `stored` rows show each level as it was typed. Encoders have it in lower case."""
        self._predictor, self._stored = predictor, stored
        self._unseen: dict[str, Counter[str]] = defaultdict(Counter)
        self._n_unseen: Counter[str] = Counter()
        self._n_cut: Counter[str] = Counter()

    def count(self, features: pl.DataFrame) -> Self:
        for name, encoder in self._predictor.categories.items():
            values = features[name]
            rows = np.flatnonzero(encoder.codes(values) == encoder.width)
            if len(rows) and len(unseen := values.gather(rows).drop_nulls().cast(pl.String)):
                self._n_unseen[name] += len(unseen)
                if len(self._unseen[name]) < _MOST_KEPT:
                    self._unseen[name].update(dict(commonest_first(unseen)[:_MOST_KEPT].rows()))
        for each in self._predictor.embedded:
            self._n_cut[each.column] += each.embedding.count_cut(features[each.column])
        return self

    def warnings(self, *, stored: bool = False) -> Iterator[str]:
        fate = "is stored as a new one" if stored else "matches no stored row"
        for name, count in self._n_unseen.items():
            known = self._known(name)
            levels = (level for level, _ in self._unseen[name].most_common(_MOST_SHOWN))
            pairs = ", ".join(_beside_nearest(level, known) for level in levels)
            yield (
                f"Column {name!r} has a level that is new to the model in {counted(count, 'row')}"
                f": {pairs}. Such a level {fate}. If it is a slip, mend it."
            )
        for name, count in (+self._n_cut).items():
            tokens = self._predictor.embedded[0].embedding.most_tokens
            yield (
                f"The embedding model reads only the first {tokens:,} tokens of a text, and column "
                f"{name!r} has {counted(count, 'longer text')}. If the rest matters, split such "
                "texts, or give --embed a model that reads more."
            )

    def _known(self, name: str) -> pl.Series:
        if self._stored is None:
            return self._predictor.categories[name].levels.replace("", None).drop_nulls()
        stored = self._predictor.scope.beside(self._stored)[name]
        return stored.drop_nulls().unique(maintain_order=True).cast(pl.String)


def doubts_about(state: State, table: Table) -> list[str]:
    """What was unsure in reading a table, and what the model cannot use of it."""
    check = InputCheck(state.predictor, state.features).count(state.inputs_of(table))
    return [*(doubt.message for doubt in table.doubts), *check.warnings()]


def _beside_nearest(level: str, known: pl.Series) -> str:
    nearest = nearest_level(level, known)
    return shown(level) + ("" if nearest is None else f" (nearest known: {shown(nearest)})")


def nearest_level(level: str, known: pl.Series) -> str | None:
    typed, starts = (
        level[:_MOST_CHARACTERS].lower(),
        known.str.head(_MOST_CHARACTERS).str.to_lowercase(),
    )
    # difflib is slow, so it gets only the levels that share the most pairs of letters.
    pairs = [typed[at : at + 2] for at in range(len(typed))]
    shared = starts.str.extract_many(pairs, overlapping=True).list.n_unique()
    likeliest = shared.arg_sort(descending=True)[:_MOST_COMPARED]
    candidates = dict(zip(starts.gather(likeliest), known.gather(likeliest), strict=True))
    nearest = get_close_matches(typed, candidates, n=1, cutoff=0)
    return candidates[nearest[0]] if nearest else None
