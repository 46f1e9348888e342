"""How much the voters look like the rows that they vote on.

A learned distance could gather rows that agree on the target and on nothing else. They would
predict well, and explain nothing.
"""

import numpy as np
import polars as pl

from nearkin.learn.arrays import Floats, Matrix
from nearkin.model.prediction.voter_table import VoterTable
from nearkin.model.predictor import Predictor
from nearkin.model.summary import Resemblance
from nearkin.search import NO_FILTERS, Filters

_RANDOM_ROWS = 64
# A tie can take in every stored row. These keep such a vote from filling memory.
_QUERIES_PER_BATCH, _MOST_VOTERS = 25, 256


def resemblance(
    predictor: Predictor,
    inputs: pl.DataFrame,
    points: Matrix,
    stored: Matrix,
    apart: Filters = NO_FILTERS,
) -> Resemblance | None:
    """For a few queries. `points` has those and `stored` the stored rows, both plainly encoded."""
    rng, n_voters, to_voters, to_random = np.random.default_rng(0), 0, [], []
    for start in range(0, len(inputs), _QUERIES_PER_BATCH):
        batch = slice(start, start + _QUERIES_PER_BATCH)
        table = VoterTable.of(predictor, inputs[batch], apart.for_queries(batch))
        n_voters, table = n_voters + len(table.rows), table.leading(_MOST_VOTERS)
        answered, places = np.unique(table.queries, return_inverse=True)
        distances = _lengths(points[start + table.queries] - stored[table.rows])
        totals = np.bincount(places, table.shares)
        to_voters += list(np.bincount(places, table.shares * distances) / totals)
        asking = np.repeat(start + answered, _RANDOM_ROWS)
        others = rng.integers(stored.shape[0], size=len(asking))
        to_random += list(_lengths(points[asking] - stored[others]))
    if not any(to_random):
        return None
    return Resemblance(n_voters / len(to_voters), float(np.mean(to_voters) / np.mean(to_random)))


def _lengths(gaps: Matrix) -> Floats:
    return np.sqrt((gaps**2).sum(axis=1))
