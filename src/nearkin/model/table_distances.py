"""The learned distances that a table's numbers, categories and dates enter in the contest."""

import numpy as np

from nearkin.encode.frame import FrameEncoder
from nearkin.learn.distances.descent import Lesson, learn
from nearkin.learn.distances.pieces import Pieces
from nearkin.learn.distances.shapes import ColumnWeights, LinearMap, Shape
from nearkin.learn.splits import Fold
from nearkin.model.contest import Contender, Contest
from nearkin.model.examples import only
from nearkin.model.options import MetricName
from nearkin.model.spaces import Space, SpaceName

# Learning draws a few hundred thousand queries at most, so more rows than this add only memory.
_MOST_ROWS = 100_000


def table_contenders(contest: Contest) -> list[Contender]:
    examples, choices = contest.examples, contest.choices
    columns = [name for name in examples.features.columns if name not in examples.texts]
    if not columns:
        return []
    encoder, encoded = FrameEncoder.fit_transform(only(examples.features, columns))
    used = np.sort(np.random.default_rng(choices.seed).permutation(len(examples))[:_MOST_ROWS])
    if not len(pieces := Pieces.fit(encoded[used])):
        return []
    weights = examples.weights
    if contest.score.balanced:
        weights = weights / np.sqrt(np.bincount(examples.targets))[examples.targets]
    groups = examples.kept_together(choices.copies)
    lesson = Lesson.of(pieces, encoded[used], examples.targets[used], weights[used], groups[used])
    folds = [
        Fold(*(np.flatnonzero(np.isin(used, part)) for part in (fold.train, fold.test)))
        for fold in contest.jury.folds
    ]
    if not all(len(fold.train) and len(fold.test) for fold in folds):
        return []

    def enter(name: SpaceName, metric: MetricName, shape: Shape) -> Contender:
        fits = [learn(shape, lesson, fold, choices.seed + n) for n, fold in enumerate(folds)]

        def space(*pooled: np.ndarray) -> Space:
            return Space(name, choices.metric or metric, encoder, shape.projection(pooled))

        # The folds' mean does as well as learning again from all the rows, and costs nothing.
        return contest.enter_learned(map(space, fits), encoded, lambda: space(*fits))

    return [
        enter("column weights", "manhattan", ColumnWeights(pieces, encoder.owners)),
        enter("linear map", "euclidean", LinearMap(pieces)),
    ]
