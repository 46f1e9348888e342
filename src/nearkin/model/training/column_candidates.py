"""The learned distances for numbers, categories and dates: two projections, and tree scores."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Self

import numpy as np

from nearkin.encode.frame import FrameEncoder
from nearkin.learn.arrays import Ints, Matrix
from nearkin.learn.boosting.booster import Booster, Examples, best_length
from nearkin.learn.boosting.forest import Forest
from nearkin.learn.boosting.inputs import Inputs
from nearkin.learn.splits import Fold
from nearkin.learn.transforms.descent import TrainingSet, learn
from nearkin.learn.transforms.metric_models import ColumnWeights, LinearMap, MetricModel
from nearkin.learn.transforms.projection import Pieces
from nearkin.learn.transforms.tree_scores import TreeScores
from nearkin.learn.tuning import simplest_best
from nearkin.learn.voters import Voters
from nearkin.model.dataset import only
from nearkin.model.options import MetricName
from nearkin.model.table_index import Space
from nearkin.model.training.view_search import Candidate, Contender, ViewSearch

# Learning draws a few hundred thousand queries at most, so more rows than this add only memory.
_MOST_ROWS = 100_000
# How far the tree scores spread the rows, where the columns spread them by 1. The weaker they are,
# the more the voters look like the row, so a stronger one has to score better to be tried or kept.
_STRENGTHS = (0.5, 1.0, 2.0, 4.0)


def column_candidates(search: ViewSearch) -> Iterator[Candidate]:
    if not search.dataset.other_columns:
        return
    table = _Table.of(search)
    pieces = Pieces.fit(table.sample)
    if not (len(pieces) and all(len(fold.train) and len(fold.test) for fold in table.folds)):
        return
    yield from search.race([*_projections(table, pieces), _tree_scores(table)], blends=True)


@dataclass(frozen=True)
class _Table:
    """All the rows `encoded`, and the `sample` to learn from, which the other fields describe."""

    encoder: FrameEncoder
    encoded: Matrix
    sample: Matrix
    voters: Voters
    groups: Ints
    folds: list[Fold]
    seed: int

    @classmethod
    def of(cls, search: ViewSearch) -> Self:
        dataset, options, voters = search.dataset, search.options, search.cv.voters
        features = only(dataset.features, dataset.other_columns)
        encoder, encoded = FrameEncoder.fit_transform(features, by_entry=True)
        used = np.sort(np.random.default_rng(options.seed).permutation(len(dataset))[:_MOST_ROWS])
        folds = [
            Fold(*(np.flatnonzero(np.isin(used, part)) for part in (fold.train, fold.test)))
            for fold in search.cv.folds
        ]
        if search.score.balanced:
            sizes = np.bincount(voters.targets)[voters.targets]
            voters = replace(voters, weights=voters.weights / np.sqrt(sizes))
        groups = dataset.kept_together(options.copies)[used]
        return cls(encoder, encoded, encoded[used], voters.take(used), groups, folds, options.seed)


def _projections(table: _Table, pieces: Pieces) -> Iterator[Contender]:
    data = TrainingSet.of(pieces, table.sample, table.voters, table.groups)

    def contender(name: str, metric: MetricName, model: MetricModel) -> Contender:
        fitted = cache(lambda n: learn(model, data, table.folds[n], table.seed + n))

        def candidate(search: ViewSearch) -> Candidate:
            fits = [fitted(n) for n in range(len(search.cv.folds))]
            per_fold = (model.projection([fit]) for fit in fits)
            # The folds' mean does as well as learning again from all the rows, and costs nothing.
            final = partial(model.projection, fits)
            return search.learned(
                name, Space(table.encoder, metric), table.encoded, per_fold, final
            )

        return candidate

    yield contender("column weights", "manhattan", ColumnWeights(pieces, table.encoder.variables))
    yield contender("linear map", "euclidean", LinearMap(pieces))


def _tree_scores(table: _Table) -> Contender:
    """A stored row has the scores of trees that saw its label, and a row that is scored never does.

    Out-of-fold scores for the stored rows would come from trees that saw the validation labels.
    """
    voters, space = table.voters, Space(table.encoder, "euclidean")
    inputs = Inputs.of(table.sample, table.encoder.owners, table.encoder.is_level)
    examples = Examples(inputs, voters.task.tree_loss(voters.targets), voters.weights, table.groups)
    booster = cache(lambda n: Booster(examples, table.folds[n], table.seed + n))

    def candidate(search: ViewSearch) -> Candidate:
        boosters = [booster(n) for n in range(len(search.cv.folds))]
        length = best_length(boosters)
        forests = [each.forest(length) for each in boosters]

        def final(strength: float) -> TreeScores:
            """Half is of all the rows. The folds' half evens out the chance in growing trees."""
            everything = Fold(np.arange(len(voters)), np.arange(0))
            whole = Booster(examples, everything, table.seed + len(table.folds)).forest(length)
            mean = Forest.mean([whole, *forests], [0.5] + [0.5 / len(forests)] * len(forests))
            return TreeScores.of(mean, table.sample, strength)

        def scored(search: ViewSearch, strength: float) -> Candidate:
            per_fold = (TreeScores.of(each, table.sample, strength) for each in forests)
            finish = partial(final, strength)
            return search.learned("tree scores", space, table.encoded, per_fold, finish)

        rough = search.roughly()
        best, chosen = scored(rough, _STRENGTHS[0]), _STRENGTHS[0]
        for strength in _STRENGTHS[1:]:
            if simplest_best([best, stronger := scored(rough, strength)]) is best:
                break
            best, chosen = stronger, strength
        return best if rough is search else scored(search, chosen)

    return candidate
