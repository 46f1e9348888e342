"""Text: TF-IDF vectors of unit length."""

from array import array
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from nearkin.encode.encoder import ColumnEncoder
from nearkin.encode.terms import SPLITTERS, Terms
from nearkin.learn.arrays import Floats, unit_rows


@dataclass(frozen=True)
class TermCounter:
    """Counts the terms in one frame's columns, each way once: that is most of encoding's cost."""

    max_terms: int | None = None
    _counted: dict[tuple[str, Terms], tuple[pl.Series, csr_array]] = field(default_factory=dict)

    def count(self, texts: pl.Series, terms: Terms) -> tuple[pl.Series, csr_array]:
        """The vocabulary, and each text's count of each term."""
        from sklearn.feature_extraction.text import CountVectorizer

        if (key := (texts.name, terms)) not in self._counted:
            documents = texts.fill_null("")
            if not any(map(SPLITTERS[terms], documents)):
                return pl.Series(dtype=pl.String), csr_array((len(texts), 0))
            counter = CountVectorizer(analyzer=SPLITTERS[terms], max_features=self.max_terms)
            counts = counter.fit_transform(documents)
            self._counted[key] = pl.Series(counter.get_feature_names_out(), dtype=pl.String), counts
        return self._counted[key]


@dataclass(frozen=True)
class TextEncoder(ColumnEncoder):
    """By default, scikit-learn's TF-IDF. A text with no known term encodes as zeros."""

    terms: Terms
    sublinear: bool
    vocabulary: pl.Series
    idf: Floats
    is_cut: bool = False
    """Whether the training texts may have had terms that `max_terms` left out."""

    is_by_name = True

    @classmethod
    def fit_transform(
        cls, texts: pl.Series, counter: TermCounter, terms: Terms = "words", sublinear: bool = False
    ) -> tuple[Self, csr_array]:
        from sklearn.feature_extraction.text import TfidfTransformer

        vocabulary, counts = counter.count(texts, terms)
        idf = TfidfTransformer().fit(counts).idf_ if len(vocabulary) else np.zeros(0)
        is_cut = len(vocabulary) == counter.max_terms
        encoder = cls(texts.name, terms, sublinear, vocabulary, idf, is_cut)
        return encoder, encoder._weigh(counts)

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    def is_sound(self) -> bool:
        terms = self.vocabulary
        return self.idf.shape == (terms.drop_nulls().n_unique(),) == terms.shape

    def grown(self, texts: pl.Series, stored: pl.Series) -> Self:
        split = SPLITTERS[self.terms]
        sightings = Counter(term for text in texts.drop_nulls() for term in set(split(text)))
        new = sightings.keys() - self._columns.keys()
        if new and self.is_cut:
            # A term that was cut stays out, or a stored text would no longer equal its own copy.
            new = new.difference(*map(split, stored.drop_nulls()))
        if not new:
            return self
        terms = sorted(new)
        counts = np.array([sightings[term] for term in terms])
        idf = 1 + np.log((1 + len(stored) + len(texts)) / (1 + counts))
        grown = replace(
            self,
            vocabulary=pl.concat([self.vocabulary, pl.Series(terms)]),
            idf=np.concatenate([self.idf, idf]),
        )
        vars(grown)["_columns"] = self._columns | {t: n for n, t in enumerate(terms, self.width)}
        return grown

    def transform(self, texts: pl.Series) -> csr_array:
        if not self.width:
            return csr_array((len(texts), 0))
        split, known = SPLITTERS[self.terms], self._columns
        columns, offsets = array("i"), array("i", [0])
        for text in texts.fill_null(""):
            columns.extend([known[term] for term in split(text) if term in known])
            offsets.append(len(columns))
        counts = csr_array(
            (np.ones(len(columns)), columns, offsets), shape=(len(texts), self.width)
        )
        counts.sum_duplicates()
        return self._weigh(counts)

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.vocabulary.to_list())}

    def _weigh(self, counts: csr_array) -> csr_array:
        weights = csr_array(counts, dtype=np.float64, copy=True)
        # Sorted, so that a text has the same norm to the last bit in training and as a query.
        weights.sort_indices()
        if self.sublinear:
            weights.data = 1 + np.log(weights.data)
        weights.data *= self.idf[weights.indices]
        return unit_rows(weights)
