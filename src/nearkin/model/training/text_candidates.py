"""The distances that are tried for text, with each choice among them made by validation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import polars as pl
from scipy import sparse

from nearkin.encode.frame import FrameEncoder
from nearkin.encode.terms import Terms
from nearkin.encode.text import TextEncoder
from nearkin.learn.arrays import Ints, Matrix
from nearkin.learn.transforms.term_map import Scorer, TermMap, fit_scorer, fit_term_weights
from nearkin.learn.tuning import simplest_best
from nearkin.model.dataset import only
from nearkin.model.table_index import Space
from nearkin.model.training.view_search import Candidate, ViewSearch

# Each set of terms, with the mean length of text, in characters, up to which it is tried. On long
# documents the richer ones cost many times the words' time and memory.
_TERM_SETS: dict[tuple[Terms, ...], float] = {
    ("pairs", "characters"): 300,
    ("pairs",): 1000,
    ("words",): np.inf,
}
_MOST_CHARACTERS_FOR_RICHER_TERMS = 20_000_000
# The length of the class-score block, beside a lexical block of length 1. The first is tried first.
_STRENGTHS = (1.0, 0.0, 0.5, 2.0)


def term_candidates(search: ViewSearch) -> Iterator[Candidate]:
    """The best lexical distance: which terms, whether weighed, how strong the class scores."""
    texts = only(search.dataset.features, search.dataset.texts)
    if not (encodings := list(_term_encodings(search, texts))):
        return
    tried = [each.candidate(weigh_terms=True, strength=each.strengths[0]) for each in encodings]
    best = simplest_best(tried)
    encoding = next(each for each, entry in zip(encodings, tried, strict=True) if entry is best)
    unweighted = encoding.candidate(weigh_terms=False, strength=encoding.strengths[0])
    weigh_terms = simplest_best([best, unweighted]) is best
    others = [encoding.candidate(weigh_terms, strength) for strength in encoding.strengths[1:]]
    yield simplest_best([best if weigh_terms else unweighted, *others])


def embedding_candidates(search: ViewSearch) -> Iterator[Candidate]:
    if (embedding := search.options.embedding) is None or not search.dataset.texts:
        return
    encoder = FrameEncoder(tuple(map(embedding.encoder, search.dataset.texts)))
    encoding = _Encoding(search, "embedding", encoder, encoder.transform(search.dataset.features))
    strengths = (0.0,) if search.options.distance == "plain" else sorted(encoding.strengths)
    yield simplest_best([encoding.candidate(False, strength) for strength in strengths])


@dataclass(frozen=True)
class _Encoding:
    """The encoded texts, and the class scores fitted on each fold's training rows."""

    search: ViewSearch
    name: str
    encoder: FrameEncoder
    encoded: Matrix

    @cached_property
    def scorers(self) -> list[Scorer | None]:
        return [self._scorer(fold.train) for fold in self.search.cv.folds]

    @property
    def strengths(self) -> tuple[float, ...]:
        return _STRENGTHS if all(self.scorers) else (0.0,)

    def candidate(self, weigh_terms: bool, strength: float) -> Candidate:
        cv, encoded = self.search.cv, self.encoded

        def term_map(rows: Ints, scorer: Scorer | None) -> TermMap:
            weights = fit_term_weights(encoded[rows], cv.voters.take(rows)) if weigh_terms else None
            return TermMap(weights, scorer, strength)

        def final() -> TermMap:
            everything = np.arange(len(cv.voters))
            return term_map(everything, self._scorer(everything) if strength else None)

        scorers = self.scorers if strength else [None] * len(cv.folds)
        per_fold = map(term_map, (fold.train for fold in cv.folds), scorers)
        space = Space(self.encoder, "cosine")
        return self.search.learned(self.name, space, encoded, per_fold, final)

    def _scorer(self, rows: Ints) -> Scorer | None:
        search = self.search
        return fit_scorer(self.encoded[rows], search.cv.voters.take(rows), search.options.seed)


def _term_encodings(search: ViewSearch, texts: pl.DataFrame) -> Iterator[_Encoding]:
    characters = sum(int(column.str.len_chars().sum()) for column in texts)
    if not characters:
        return
    length = characters / len(texts) if characters <= _MOST_CHARACTERS_FOR_RICHER_TERMS else np.inf

    @cache
    def block(name: str, terms: Terms) -> tuple[TextEncoder, sparse.csr_array]:
        return TextEncoder.fit_transform(texts[name], search.counter, terms, sublinear=True)

    for term_set in (each for each, longest in _TERM_SETS.items() if length <= longest):
        columns, blocks = zip(*(block(n, t) for n in texts.columns for t in term_set), strict=True)
        if len((encoder := FrameEncoder(columns)).owners):
            yield _Encoding(search, "terms", encoder, encoder.side_by_side(blocks))
