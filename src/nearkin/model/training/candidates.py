"""The learned distances that are tried, and those among them for numbers, categories and dates."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from nearkin.encode.frame import FrameEncoder
from nearkin.learn.splits import Fold
from nearkin.learn.transforms.descent import TrainingSet, learn
from nearkin.learn.transforms.metric_models import ColumnWeights, LinearMap, MetricModel
from nearkin.learn.transforms.projection import Pieces
from nearkin.model.dataset import only
from nearkin.model.options import MetricName
from nearkin.model.table_index import Space
from nearkin.model.training.text_candidates import term_candidates
from nearkin.model.training.view_search import Candidate, ViewSearch

# Learning draws a few hundred thousand queries at most, so more rows than this add only memory.
_MOST_ROWS = 100_000


def projection_candidates(search: ViewSearch) -> Iterator[Candidate]:
    dataset, options, voters = search.dataset, search.options, search.cv.voters
    if not dataset.other_columns:
        return
    features = only(dataset.features, dataset.other_columns)
    encoder, encoded = FrameEncoder.fit_transform(features, by_entry=True)
    used = np.sort(np.random.default_rng(options.seed).permutation(len(dataset))[:_MOST_ROWS])
    folds = [
        Fold(*(np.flatnonzero(np.isin(used, part)) for part in (fold.train, fold.test)))
        for fold in search.cv.folds
    ]
    pieces = Pieces.fit(encoded[used])
    if not (len(pieces) and all(len(fold.train) and len(fold.test) for fold in folds)):
        return
    if search.score.balanced:
        sizes = np.bincount(voters.targets)[voters.targets]
        voters = replace(voters, weights=voters.weights / np.sqrt(sizes))
    groups = dataset.kept_together(options.copies)
    data = TrainingSet.of(pieces, encoded[used], voters.take(used), groups[used])
    models: list[tuple[str, MetricName, MetricModel]] = [
        ("column weights", "manhattan", ColumnWeights(pieces, encoder.variables)),
        ("linear map", "euclidean", LinearMap(pieces)),
    ]
    for name, metric, model in models:
        fits = [learn(model, data, fold, options.seed + n) for n, fold in enumerate(folds)]
        per_fold = (model.projection([fit]) for fit in fits)
        # The folds' mean does as well as learning again from all the rows, and costs nothing.
        final = partial(model.projection, fits)
        yield search.learned(name, Space(encoder, metric), encoded, per_fold, final)


LEARNED: tuple[Callable[[ViewSearch], Iterator[Candidate]], ...] = (
    projection_candidates,
    term_candidates,
)
"""Each gives the candidates that suit the dataset. Of those that score alike, the first is kept."""
