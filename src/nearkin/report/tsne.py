"""The map in numbers: t-SNE on the model's own neighbour table."""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from nearkin.learn.arrays import Floats, Ints, Matrix, Targets
from nearkin.model.state import State
from nearkin.report.columns import sample_rows
from nearkin.search import Index

logger = logging.getLogger(__name__)

# More dots than this hide each other on a screen.
MOST_DOTS = 4_000
# Set on the newsgroups (benchmarks/map.py). More steps or a finer tree cost time and change little.
_NEIGHBORS = 15
_EARLY_STEPS, _STEPS, _THETA = 100, 300, 0.8
# A little more attraction than t-SNE's own opens gaps between the groups.
_EXAGGERATION = 1.5
_SINKHORN_ROUNDS = 5
_MARGIN = 0.03
_MOST_ROWS_FOR_A_CENTRE = 500


@dataclass(frozen=True)
class TsneMap:
    """Stored `rows`, their `places` in the unit square, and each number, class or rarest label.

    `use_of_labels` is what the transform took from these rows' labels. That draws the classes
    further apart than new rows would lie.
    """

    rows: Ints
    places: Floats
    targets: Targets
    use_of_labels: str | None

    @classmethod
    def of(cls, state: State) -> Self:
        table, voters = state.predictor.views[0].table, state.predictor.voters
        targets = voters.task.strata(voters.targets, 0) if voters.task.n_classes else voters.targets
        rows = sample_rows(len(targets), MOST_DOTS)
        logger.info("Mapping %s rows", f"{len(rows):,}")
        places = lay_out(table.points[rows], table.space.metric)
        return cls(rows, places, targets[rows], table.space.transform.use_of_labels)

    def centre(self, code: int) -> Floats:
        """Where a class is thickest. Its mean could lie between two islands."""
        places = self.places[self.targets == code][:_MOST_ROWS_FOR_A_CENTRE]
        squares = ((places[:, None] - places) ** 2).sum(axis=2)
        return places[np.exp(-squares / 0.005).sum(axis=1).argmax()]


def lay_out(points: Matrix, metric: str) -> Floats:
    """Places in the unit square, where rows that are neighbours under `metric` lie together."""
    # openTSNE is slow to import, and the data report and the notebook summary have no map.
    from openTSNE import TSNE
    from openTSNE.affinity import PrecomputedAffinities

    if (n_rows := points.shape[0]) == 1:
        return np.full((1, 2), 0.5)
    _, neighbors = Index(points, metric).search(None, int(np.clip(n_rows // 4, 1, _NEIGHBORS)))
    # One thread: with a second, a busy machine takes twice as long over the same map.
    tsne = TSNE(
        early_exaggeration_iter=_EARLY_STEPS,
        n_iter=_STEPS,
        exaggeration=_EXAGGERATION,
        theta=_THETA,
        negative_gradient_method="bh",
    )
    start = np.random.default_rng(0).normal(scale=1e-4, size=(n_rows, 2))
    affinities = PrecomputedAffinities(_affinities(neighbors))
    places = np.array(tsne.fit(affinities=affinities, initialization=start))
    places -= (places.min(axis=0) + places.max(axis=0)) / 2
    return 0.5 + (0.5 - _MARGIN) * places / (np.abs(places).max() or 1)


def _affinities(neighbors: Ints) -> sparse.csr_matrix:
    """Links between neighbours, scaled until every row pulls about equally hard.

    A few long texts are neighbours of hundreds, and unscaled they drag all classes into one knot.
    """
    n_rows, k = neighbors.shape
    ends = np.repeat(np.arange(n_rows), k), neighbors.ravel()
    links = sparse.csr_matrix((np.ones(n_rows * k), ends), shape=(n_rows, n_rows))
    links += links.T
    for _ in range(_SINKHORN_ROUNDS):
        scales = sparse.diags((links @ np.ones(n_rows)) ** -0.5)
        links = scales @ links @ scales
    return links
