"""What the classifiers and the regressors share: from queries to neighbours, and their vote."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearkin.errors import NearkinError
from nearkin.estimators.base import IndexEstimator, NeighborsEstimator
from nearkin.learn.arrays import Floats, Ints, Matrix, Targets
from nearkin.learn.checks import check_parameters, check_targets, checked_weights
from nearkin.learn.neighborhoods import Neighborhoods
from nearkin.learn.neighbors import Ties, neighbor_tables
from nearkin.learn.tasks import Task
from nearkin.learn.voters import Voters
from nearkin.learn.voting import Rule, Vote, VoteName
from nearkin.search import NeighborTable
from nearkin.search.tensor import off_device

# Neighbours and class totals held at once, which bounds the memory that predicting takes.
_CELLS_PER_BATCH = 1 << 20


class SupervisedEstimator(IndexEstimator):
    """An estimator whose rows have targets and weights."""

    def _training_data(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, *, more: bool = False
    ) -> tuple[Matrix, NDArray[Any], Floats]:
        """The checked rows, targets and weights of a new fit, or `more` for the present one."""
        check_targets(y := off_device(y))
        if more:
            X, y = self._validated_rows(X, y=y, multi_output=True, reset=False)
            if (n_outputs := y.size // len(y)) != len(self._outputs):
                raise NearkinError(
                    f"y has {n_outputs} outputs, but the fitted rows have {len(self._outputs)}. "
                    "Give the same ones."
                )
        else:
            X, y = self._begin_fit(X, y=y, multi_output=True)
        weights = 1.0 if sample_weight is None else off_device(sample_weight)
        return X, y, checked_weights(weights, len(y), "sample_weight")

    def _store(self, X: Matrix, outputs: list[Targets], weights: Floats, *, drawn: bool) -> None:
        """Store the rows that have weight, each with its target in every output.

        If they were `drawn`, a weight is a number of copies, each of which takes one of k places.
        """
        present = np.flatnonzero(weights)
        if drawn:
            present, weights = present.repeat(weights[present].astype(int)), np.ones_like(weights)
        if not len(present):
            raise NearkinError("Every row's weight is zero. Give some rows a weight above zero.")
        self._outputs = [targets[present] for targets in outputs]
        self._row_weights = weights[present]
        self._finish_fit(X, present)

    def _store_more(self, X: Matrix, outputs: list[Targets], weights: Floats) -> None:
        present = np.flatnonzero(weights)
        pairs = zip(self._outputs, outputs, strict=True)
        self._outputs = [np.concatenate([old, new[present]]) for old, new in pairs]
        self._row_weights = np.concatenate([self._row_weights, weights[present]])
        self._extend(X, present)

    def _tasks(self) -> list[tuple[Task, tuple[float, ...] | None]]:
        """Each output's task, and its class weights."""
        raise NotImplementedError

    def _voters(self, ties: Ties) -> list[Voters]:
        pairs = zip(self._tasks(), self._outputs, strict=True)
        return [Voters(task, targets, self._row_weights, ties) for (task, _), targets in pairs]

    def _values(self, X: Any) -> Iterator[list[Floats]]:
        """For each consecutive batch of the rows of `X`, what each output's vote comes to."""
        raise NotImplementedError


@dataclass(repr=False, eq=False)
class VotingEstimator(SupervisedEstimator, NeighborsEstimator):
    """An estimator whose k nearest rows vote.

    Only `_gather` searches, and only `_values` counts. The neighbours found for a large k serve any
    smaller one under any `weights`, so many settings can be scored from one search.
    """

    n_neighbors: int = 5
    _: KW_ONLY
    weights: VoteName | Callable[[Floats], ArrayLike] | None = "uniform"
    bandwidth: float = 0.5
    ties: Ties = "first"

    def _values(self, X: Any) -> Iterator[list[Floats]]:
        self._check_fitted()
        k = self._checked_k(None, leave_one_out=X is None)
        check_parameters(weights=self.weights, bandwidth=self.bandwidth, ties=self.ties)
        name = self.weights if isinstance(self.weights, str) else "uniform"
        rules = [Rule(k, name, self.bandwidth, weights) for _, weights in self._tasks()]
        outputs = self._voters(self.ties)
        for found in self._gather(X, k):
            votes = list(map(Vote.of, found, rules))
            if callable(self.weights):
                votes = [_reweighted(vote, k, self.weights) for vote in votes]
            yield [each.predict([vote]) for each, vote in zip(outputs, votes, strict=True)]

    def _gather(self, X: Any, k: int) -> Iterable[list[Neighborhoods]]:
        (queries, filters), outputs = self._queries(X), self._voters(self.ties)
        most = _CELLS_PER_BATCH // sum(k + max(1, each.task.n_classes) for each in outputs)
        tables = neighbor_tables(self._index, queries, k, self.ties, filters, most_queries=most)
        for table in tables:
            if self.metric == "precomputed" and (fewest := np.diff(table.offsets).min()) < k:
                raise NearkinError(
                    f"n_neighbors={k}, but a query has only {fewest:,} eligible rows in the graph. "
                    "Lower n_neighbors, or make the graph with more neighbours."
                )
            yield [each.gather(table) for each in outputs]


def are_draws(sample_weight: ArrayLike | None, check_input: bool | None) -> bool:
    """Whether the weights are bagging's counts of how often it drew each row.

    It gives counts in place of the drawn rows to any `fit` that has a `sample_weight`, which
    boosting needs ours to have. It alone also passes `check_input`, to a `fit` that has one.
    """
    return check_input is not None and np.asarray(sample_weight).dtype.kind in "iu"


def _reweighted(vote: Vote, k: int, weigh: Callable[[Floats], ArrayLike]) -> Vote:
    """Multiply a vote by the caller's weights.

    The function always sees k distances for each query. The rows of a fair tie get the mean weight
    of the places that the tie fills, so even a weight that goes by rank treats them alike.
    """
    found = vote.neighborhoods
    starts, firsts, tie_of = np.unique(
        found.queries * k + found.ahead, return_index=True, return_inverse=True
    )
    places = np.diff(starts, append=found.n_queries * k)
    distances = np.repeat(found.distances[firsts], places).reshape(-1, k)
    weights = _usable(weights_of(distances, weigh).ravel(), np.arange(distances.size) // k)
    return _scaled(vote, (np.add.reduceat(weights, starts) / places)[tie_of])


def whole_vote(voters: Voters, table: NeighborTable, weights: VoteName | Floats) -> Floats:
    """What each query's rows come to if they all vote, or NaN where it has none.

    `weights` names a rule, or has a caller's weight for each entry of the table.
    """
    attended = np.diff(table.offsets) > 0
    n_classes = voters.task.n_classes
    values = np.full((len(table), n_classes) if n_classes else len(table), np.nan)
    if attended.any():
        found = voters.gather(replace(table, offsets=np.unique(table.offsets)))
        name = weights if isinstance(weights, str) else "uniform"
        vote = Vote.of(found, Rule(len(voters), name))
        if not isinstance(weights, str):
            vote = _scaled(vote, _usable(weights, found.queries))
        values[attended] = voters.predict([vote])
    return values


def weights_of(distances: Floats, weigh: Callable[[Floats], ArrayLike]) -> Floats:
    weights = np.asarray(weigh(distances), dtype=np.float64)
    if weights.shape != distances.shape:
        raise NearkinError(
            f"The weights function returned shape {weights.shape} for distances of shape "
            f"{distances.shape}. Have it return a number for each distance."
        )
    return weights


def _usable(weights: Floats, queries: Ints) -> Floats:
    if np.isnan(weights).any():
        raise NearkinError(
            "The weights function returned NaN. Have it return a number for each distance."
        )
    # 1/d² and its kin are infinite at an exact match, which then takes the whole vote.
    infinite = np.isinf(weights)
    return np.where(np.bincount(queries, infinite)[queries] > 0, infinite, weights)


def _scaled(vote: Vote, weights: Floats) -> Vote:
    counts = vote.counts * weights
    if not np.bincount(vote.neighborhoods.queries, counts).all():
        raise NearkinError(
            "The weights function gave zero weights to all the neighbours of a query. "
            "Have it return a weight above 0 for at least the nearest."
        )
    return Vote(vote.neighborhoods, counts)
