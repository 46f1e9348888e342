"""Text: TF-IDF vectors of unit length."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from nearkin.encode.encoder import ColumnEncoder
from nearkin.encode.terms import SPLITTERS, Terms
from nearkin.learn.arrays import Floats, unit_rows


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
        idf = TfidfTransformer().fit(counts).idf_
        encoder = cls(texts.name, terms, sublinear, vocabulary, idf, len(vocabulary) == max_terms)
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
        # Its own fit would copy and check the whole vocabulary, which an edit cannot wait for.
        counter = CountVectorizer(analyzer=SPLITTERS[self.terms])
        counter.vocabulary_ = self._columns
        return self._weigh(counter.transform(texts.fill_null("")))

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.vocabulary.to_list())}

    def _weigh(self, counts: csr_array) -> csr_array:
        weights = csr_array(counts, dtype=np.float64)
        # Sorted, so that a text has the same norm to the last bit in training and as a query.
        weights.sort_indices()
        if self.sublinear:
            weights.data = 1 + np.log(weights.data)
        weights.data *= self.idf[weights.indices]
        return unit_rows(weights)
