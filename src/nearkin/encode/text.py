"""Text: TF-IDF vectors of unit length."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from nearkin.encode.terms import words
from nearkin.learn.arrays import Floats, unit_rows


@dataclass(frozen=True)
class TextEncoder:
    """scikit-learn's default TF-IDF. An empty text, or one of unknown terms, encodes as zeros."""

    column: str
    terms: pl.Series
    rarity: Floats

    @classmethod
    def fit_transform(cls, texts: pl.Series, max_terms: int | None) -> tuple[Self, csr_array]:
        """Fit and encode in one pass, because splitting the texts is most of the cost."""
        documents = texts.fill_null("")
        if not any(map(words, documents)):
            nothing = cls(texts.name, pl.Series(dtype=pl.String), np.zeros(0))
            return nothing, nothing.transform(texts)
        counter = CountVectorizer(analyzer=words, max_features=max_terms)
        counts = counter.fit_transform(documents)
        terms = pl.Series(counter.get_feature_names_out(), dtype=pl.String)
        encoder = cls(texts.name, terms, TfidfTransformer().fit(counts).idf_)
        return encoder, encoder._weigh(counts)

    @property
    def width(self) -> int:
        return len(self.terms)

    def transform(self, texts: pl.Series) -> csr_array:
        if not self.width:
            return csr_array((len(texts), 0))
        return self._weigh(self._counter.transform(texts.fill_null("")))

    @cached_property
    def _counter(self) -> CountVectorizer:
        return CountVectorizer(analyzer=words, vocabulary=self.terms.to_list()).fit([])

    def _weigh(self, counts: csr_array) -> csr_array:
        weights = csr_array(counts, dtype=np.float64)
        # Sorted, so that a text has the same norm to the last bit in training and as a query.
        weights.sort_indices()
        weights.data *= self.rarity[weights.indices]
        return unit_rows(weights)
