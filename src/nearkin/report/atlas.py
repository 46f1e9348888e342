"""The map in numbers: t-SNE on the model's own neighbour table."""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np

from nearkin.learn.arrays import Floats, Ints, Matrix, Targets
from nearkin.learn.distances.term_map import TermMap
from nearkin.model import Model
from nearkin.report.columns import sample_rows
from nearkin.search import Index
from nearkin.search.threads import thread_count

logger = logging.getLogger(__name__)

# More dots than this hide each other on a screen.
MOST_DOTS = 4_000
_PERPLEXITY = 30
# With openTSNE's learning rate, more steps or a finer tree add time and hardly any trustworthiness
# (benchmarks/map.py).
_EXAGGERATED_STEPS, _STEPS, _COARSENESS = 100, 300, 0.8
_FEWEST_TO_LAY_OUT = 4
_MARGIN = 0.03
_MOST_ROWS_FOR_A_CENTRE = 500


@dataclass(frozen=True)
class Atlas:
    """Stored `rows`, their `places` in the unit square, and their classes or numbers.

    `learned` says that the distance was taught by these rows' labels, and `scored` that class
    scores are part of each point. Both draw the classes further apart than new rows would lie.
    """

    rows: Ints
    places: Floats
    targets: Targets
    learned: bool
    scored: bool

    @classmethod
    def of(cls, model: Model) -> Self:
        predictor = model._knowledge.predictor
        view, targets = predictor.views[0], predictor.electorate.targets
        rows = sample_rows(len(targets), MOST_DOTS)
        logger.info("Mapping %s rows", f"{len(rows):,}")
        places = lay_out(view.stored[rows], view.space.metric)
        learned = projection = view.space.projection
        scored = False
        if isinstance(projection, TermMap):
            scored = projection.scorer is not None
            learned = projection if scored or projection.term_weights is not None else None
        return cls(rows, places, targets[rows], learned is not None, scored)

    def centre(self, code: int) -> Floats:
        """Where a class is thickest. Its mean could lie between two islands."""
        places = self.places[self.targets == code][:_MOST_ROWS_FOR_A_CENTRE]
        squares = ((places[:, None] - places) ** 2).sum(axis=2)
        return places[np.exp(-squares / 0.005).sum(axis=1).argmax()]


def lay_out(points: Matrix, metric: str) -> Floats:
    """Places in the unit square, where rows that are neighbours under `metric` lie together."""
    n_rows = points.shape[0]
    places = np.random.default_rng(0).normal(scale=1e-4, size=(n_rows, 2))
    if n_rows >= _FEWEST_TO_LAY_OUT:
        k = min(3 * _PERPLEXITY, n_rows - 1)
        places = _tsne(*Index(points, metric).search(None, k), start=places)
    places -= (places.min(axis=0) + places.max(axis=0)) / 2
    return 0.5 + (0.5 - _MARGIN) * places / (np.abs(places).max() or 1)


def _tsne(distances: Floats, neighbors: Ints, start: Floats) -> Floats:
    # Imported here because the data report and the notebook summary need no map.
    from openTSNE import TSNE
    from openTSNE.affinity import PerplexityBasedNN
    from openTSNE.nearest_neighbors import PrecomputedNeighbors

    table = PrecomputedNeighbors(neighbors, distances / (distances.mean() or 1))
    affinities = PerplexityBasedNN(perplexity=neighbors.shape[1] / 3, knn_index=table)
    tsne = TSNE(
        early_exaggeration_iter=_EXAGGERATED_STEPS,
        n_iter=_STEPS,
        theta=_COARSENESS,
        negative_gradient_method="bh",
        n_jobs=thread_count(None),
    )
    return np.array(tsne.fit(affinities=affinities, initialization=start))
