"""What pairs of rows have in common, in a few words."""

import numpy as np
import polars as pl

from nearkin.encode.frame import FrameEncoder
from nearkin.encode.text import TextEncoder
from nearkin.learn.arrays import Ints
from nearkin.model.prediction.attribution import shared_terms
from nearkin.model.table_index import Space
from nearkin.unlabelled.weighted_space import WeightedSpace

_MOST_COLUMNS, _MOST_TERMS = 8, 4
# In standard deviations. About one random pair of normal values in seven is as close.
_CLOSE = 0.25


def in_common(
    space: WeightedSpace, queries: pl.DataFrame, asking: Ints, neighbors: pl.DataFrame
) -> pl.Series:
    """For each neighbour and the query that is `asking`, as in "town; close area; note: damp"."""
    n_named, phrases = np.zeros(len(neighbors), np.int64), [pl.repeat("", len(asking), eager=True)]
    for place in np.argsort(-np.array(space.weights), kind="stable"):
        encoder = space.encoder.columns[place]
        name, own, theirs = encoder.column, queries[encoder.column], neighbors[encoder.column]
        if not len(open_ := np.flatnonzero(n_named < _MOST_COLUMNS)):
            break
        theirs, askers = theirs.gather(open_), asking[open_]
        first, second = encoder.transform(own)[askers], encoder.transform(theirs)
        if isinstance(encoder, TextEncoder):
            terms = shared_terms(
                Space(FrameEncoder((encoder,)), "euclidean"), first, second, _MOST_TERMS
            )
            found = pl.Series([f"{name}: {', '.join(t)}; " if t else "" for t in terms])
        else:
            squares = ((first - second) ** 2).sum(axis=1)
            are_known = (own.gather(askers).is_not_null() & theirs.is_not_null()).to_numpy()
            is_equal = (own.gather(askers) == theirs).fill_null(False).to_numpy()
            is_close = are_known & (squares <= _CLOSE**2)
            kinds = np.where(is_equal | (is_close & encoder.is_by_name), 2, is_close)
            found = pl.Series(["", f"close {name}; ", f"{name}; "]).gather(kinds)
        n_named[open_] += (found != "").to_numpy()
        phrases.append(phrases[0].clone().scatter(open_, found))
    return pl.select(pl.concat_str(phrases)).to_series().str.strip_suffix("; ")
