"""The distances that a table's text enters in the contest, each choice made by the jury."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import polars as pl
from scipy import sparse

from nearkin.encode.frame import FrameEncoder
from nearkin.encode.terms import Terms
from nearkin.encode.text import TextEncoder
from nearkin.learn.arrays import Ints, Matrix
from nearkin.learn.distances.term_map import Scorer, TermMap, fit_scorer, fit_term_weights
from nearkin.learn.tuning import first_level_with_best
from nearkin.model.contest import Contender, Contest
from nearkin.model.examples import only
from nearkin.model.spaces import Space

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


def text_contenders(contest: Contest) -> list[Contender]:
    """The best lexical distance: which terms, whether weighed, how strong the class scores."""
    texts = only(contest.examples.features, contest.examples.texts)
    if not (recipes := list(_term_recipes(contest, texts))):
        return []
    entries = [recipe.enter(weigh_terms=True, strength=recipe.strengths[0]) for recipe in recipes]
    best = first_level_with_best(entries)
    recipe = next(recipe for recipe, entry in zip(recipes, entries, strict=True) if entry is best)
    unweighted = recipe.enter(weigh_terms=False, strength=recipe.strengths[0])
    weigh_terms = first_level_with_best([best, unweighted]) is best
    others = [recipe.enter(weigh_terms, strength) for strength in recipe.strengths[1:]]
    return [first_level_with_best([best if weigh_terms else unweighted, *others])]


def embedding_contenders(contest: Contest) -> list[Contender]:
    if (embedding := contest.choices.embedding) is None or not contest.examples.texts:
        return []
    encoder = FrameEncoder(tuple(embedding.encoder(name) for name in contest.examples.texts))
    space = Space("embedding", contest.choices.metric or "cosine", encoder)
    recipe = _Recipe(contest, space, encoder.transform(contest.examples.features))
    strengths = (0.0,) if contest.choices.distance == "plain" else sorted(recipe.strengths)
    return [first_level_with_best([recipe.enter(False, strength) for strength in strengths])]


@dataclass(frozen=True)
class _Recipe:
    """An encoding of the texts, and the class scores that each fold's rows teach on it."""

    contest: Contest
    space: Space
    encoded: Matrix

    @cached_property
    def scorers(self) -> list[Scorer | None]:
        return [self._scorer(fold.train) for fold in self.contest.jury.folds]

    @property
    def strengths(self) -> tuple[float, ...]:
        choices = self.contest.choices
        return _STRENGTHS if choices.class_scores and all(self.scorers) else (0.0,)

    def enter(self, weigh_terms: bool, strength: float) -> Contender:
        targets, folds = self.contest.examples.targets, self.contest.jury.folds

        def space(rows: Ints, scorer: Scorer | None) -> Space:
            weights = fit_term_weights(self.encoded[rows], targets[rows]) if weigh_terms else None
            return replace(self.space, projection=TermMap(weights, scorer, strength))

        def finish() -> Space:
            everything = np.arange(len(targets))
            return space(everything, self._scorer(everything) if strength else None)

        scorers = self.scorers if strength else [None] * len(folds)
        rehearsals = map(space, (fold.train for fold in folds), scorers)
        return self.contest.enter_learned(rehearsals, self.encoded, finish)

    def _scorer(self, rows: Ints) -> Scorer | None:
        contest = self.contest
        return fit_scorer(self.encoded[rows], contest.examples.targets[rows], contest.choices.seed)


def _term_recipes(contest: Contest, texts: pl.DataFrame) -> Iterator[_Recipe]:
    characters = sum(int(column.str.len_chars().sum()) for column in texts)
    if not characters:
        return
    length = characters / len(texts) if characters <= _MOST_CHARACTERS_FOR_RICHER_TERMS else np.inf

    @cache
    def block(name: str, terms: Terms) -> tuple[TextEncoder, sparse.csr_array]:
        most = contest.choices.max_terms
        return TextEncoder.fit_transform(texts[name], most, terms, sublinear=True)

    for term_set in (each for each, longest in _TERM_SETS.items() if length <= longest):
        fitted = [block(name, terms) for name in texts.columns for terms in term_set]
        encoder = FrameEncoder(tuple(column for column, _ in fitted))
        if len(encoder.owners):
            space = Space("terms", contest.choices.metric or "cosine", encoder)
            yield _Recipe(contest, space, encoder.side_by_side([matrix for _, matrix in fitted]))
