"""What each column, and each shared term, has to do with the distance between two rows."""

import numpy as np
import polars as pl
from scipy import sparse

from nearkin.encode.text import TextEncoder
from nearkin.learn.arrays import Floats, Matrix, dense
from nearkin.model.predictor import Predictor
from nearkin.model.table_index import Space

_PAIRS_FOR_IMPORTANCE = 500


def column_parts(space: Space, first: Matrix, second: Matrix) -> dict[str, Floats]:
    """Each column's part of the distance between pairs of encoded rows. A pair's parts sum to 1.

    They are exact where a distance is a sum over columns. A linear map and trees mix columns, so
    there a column's part is how far it alone moves the row. Equal rows have parts of 0.
    """
    names = [each.column for each in space.encoder.columns]
    columns = list(dict.fromkeys(names))
    owners = np.array([columns.index(name) for name in names])[space.encoder.owners]
    sizes = np.zeros((first.shape[0], len(columns)))
    for column, move in enumerate(space.transform.moves(first, second, owners, space.metric)):
        sizes[:, column] = _size(abs(move), space.metric)
    if space.metric == "chebyshev":
        sizes *= sizes == sizes.max(axis=1, keepdims=True)
    totals = sizes.sum(axis=1, keepdims=True)
    return dict(zip(columns, (sizes / np.where(totals > 0, totals, 1)).T, strict=True))


def shared_terms(space: Space, first: Matrix, second: Matrix, most: int) -> list[list[str]]:
    """For pairs of encoded rows, the words that do most to make them alike."""
    encoders = space.encoder.columns
    starts = np.cumsum([0, *(each.width for each in encoders)])
    found: list[list[tuple[float, str]]] = [[] for _ in range(first.shape[0])]
    for encoder, start in zip(encoders, starts, strict=False):
        if isinstance(encoder, TextEncoder) and encoder.terms != "characters" and encoder.width:
            block = slice(start, start + encoder.width)
            own, other = (space.transform.by_column(each, space.metric) for each in (first, second))
            both = sparse.coo_array(own[:, block] * other[:, block])
            terms = encoder.vocabulary.gather(both.coords[1])
            for pair, weight, term in zip(both.coords[0], both.data, terms, strict=True):
                found[pair].append((-weight, term))
    return [[term for _, term in sorted(terms)[:most]] for terms in found]


def column_importance(predictor: Predictor, features: pl.DataFrame) -> dict[str, float]:
    """Each column's mean part of the distance between two rows picked at random, largest first."""
    rows = np.random.default_rng(0).integers(len(features), size=2 * _PAIRS_FOR_IMPORTANCE)
    importance = dict.fromkeys(predictor.columns, 0.0)
    for view in predictor.views:
        encoded = view.space.encoder.transform(features[rows])
        for name, parts in column_parts(view.space, encoded[::2], encoded[1::2]).items():
            importance[name] += view.part * float(parts.mean())
    total = sum(importance.values()) or 1.0
    return {
        name: importance[name] / total for name in sorted(importance, key=lambda n: -importance[n])
    }


def _size(gaps: Matrix, metric: str) -> Floats:
    if metric == "chebyshev" and gaps.shape[1]:
        return dense(gaps.max(axis=1)).ravel()
    return (gaps if metric == "manhattan" else gaps**2).sum(axis=1)
