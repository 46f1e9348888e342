"""Text: TF-IDF vectors of unit length."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from nearkin.encode.terms import SPLITTERS, Terms
from nearkin.learn.arrays import Floats, unit_rows


@dataclass(frozen=True)
class TextEncoder:
    """By default, scikit-learn's TF-IDF. A text with no known term encodes as zeros."""

    column: str
    terms: Terms
    sublinear: bool
    vocabulary: pl.Series
    rarity: Floats

    @classmethod
    def fit_transform(
        cls,
        texts: pl.Series,
        max_terms: int | None,
        terms: Terms = "words",
        sublinear: bool = False,
    ) -> tuple[Self, csr_array]:
        """Fit and encode in one pass, because splitting the texts is most of the cost."""
        documents = texts.fill_null("")
        if not any(map(SPLITTERS[terms], documents)):
            nothing = cls(texts.name, terms, sublinear, pl.Series(dtype=pl.String), np.zeros(0))
            return nothing, nothing.transform(texts)
        counter = CountVectorizer(analyzer=SPLITTERS[terms], max_features=max_terms)
        counts = counter.fit_transform(documents)
        vocabulary = pl.Series(counter.get_feature_names_out(), dtype=pl.String)
        encoder = cls(texts.name, terms, sublinear, vocabulary, TfidfTransformer().fit(counts).idf_)
        return encoder, encoder._weigh(counts)

    @property
    def width(self) -> int:
        return len(self.vocabulary)

    def transform(self, texts: pl.Series) -> csr_array:
        if not self.width:
            return csr_array((len(texts), 0))
        return self._weigh(self._counter.transform(texts.fill_null("")))

    @cached_property
    def _counter(self) -> CountVectorizer:
        return CountVectorizer(
            analyzer=SPLITTERS[self.terms], vocabulary=self.vocabulary.to_list()
        ).fit([])

    def _weigh(self, counts: csr_array) -> csr_array:
        weights = csr_array(counts, dtype=np.float64)
        # Sorted, so that a text has the same norm to the last bit in training and as a query.
        weights.sort_indices()
        if self.sublinear:
            weights.data = 1 + np.log(weights.data)
        weights.data *= self.rarity[weights.indices]
        return unit_rows(weights)
