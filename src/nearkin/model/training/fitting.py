"""Making a predictor from a dataset. Everything that is learned or tuned happens in here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse import issparse

from nearkin.encode.frame import FrameEncoder
from nearkin.encode.text import TermCounter
from nearkin.encode.vectors import is_vector
from nearkin.learn.arrays import Matrix
from nearkin.learn.tasks import Task
from nearkin.learn.tuning import simplest_best
from nearkin.learn.voting import Rule
from nearkin.model.dataset import LabelledDataset
from nearkin.model.options import FitOptions, MetricName
from nearkin.model.predictor import Predictor, View
from nearkin.model.summary import Curve, Decision
from nearkin.model.table_index import Space, TableIndex
from nearkin.model.training.candidates import LEARNED
from nearkin.model.training.selection import select_columns
from nearkin.model.training.text_candidates import embedding_candidates
from nearkin.model.training.view_search import Contender, ViewSearch

# With fewer distinct rows than this, validation cannot tell a learned distance from a lucky one.
_FEWEST_ROWS_TO_LEARN = 40
# A distance is learned anew for each fold, so there are only as many as score this many rows.
ROWS_TO_VALIDATE_LEARNING = 1000
# Probabilities need more rows than that: on phoneme, their calibration error falls from 0.026 to
# 0.020. So up to this size, where it costs little, a model that is kept has all the folds.
_MOST_ROWS_FOR_ALL_FOLDS = 10_000


@dataclass(frozen=True)
class Fitted:
    """A predictor, the columns that selection decided on, and how the candidates scored.

    `plain_points` are the stored rows in the plain encoding, whichever views were kept.
    """

    predictor: Predictor
    plain_points: Matrix
    decisions: tuple[Decision, ...]
    curves: tuple[Curve, ...]


def fit(dataset: LabelledDataset, options: FitOptions, n_validated: int | None = None) -> Fitted:
    """`n_validated` rows choose among the learned distances. By default, as a saved model needs."""
    dataset, decisions = select_columns(dataset, options)
    counter = TermCounter(options.max_terms)
    table = TableIndex.fit(dataset.features, dataset.texts, options.metric, counter)
    views, task, curves = _choose_views(dataset, options, counter, table, n_validated)
    predictor = Predictor(views, replace(dataset.voters(options), task=task), dataset.scope)
    return Fitted(predictor.on(options.device), table.points, decisions, curves)


def _choose_views(
    dataset: LabelledDataset,
    options: FitOptions,
    counter: TermCounter,
    table: TableIndex,
    n_validated: int | None,
) -> tuple[tuple[View, ...], Task, tuple[Curve, ...]]:
    if len(dataset) == 1:
        return (View("plain", table, Rule(1), familiar_radius=0.0),), dataset.task, ()

    search = ViewSearch.of(dataset, options, counter, table)
    fewest = _FEWEST_ROWS_TO_LEARN if options.distance == "auto" else 2
    learns = options.distance != "plain" and len(np.unique(dataset.copies)) >= fewest
    is_cheap = len(dataset) <= _MOST_ROWS_FOR_ALL_FOLDS and not dataset.texts
    if (learns or options.embedding) and (n_validated or not (is_cheap and dataset.task.n_classes)):
        search = replace(search, cv=search.cv.first(n_validated or ROWS_TO_VALIDATE_LEARNING))

    plains = search.race(list(_plain_contenders(search, table)))
    sources = *(LEARNED if learns else ()), embedding_candidates
    candidates = [each for source in sources for each in source(search)]
    curves = tuple(each.curve for each in (*plains, *candidates))
    if options.distance != "learned" or not candidates:
        candidates.insert(0, simplest_best([each for each in plains if not each.is_dropped]))
    return *search.best(candidates), curves


def _plain_contenders(search: ViewSearch, table: TableIndex) -> Iterator[Contender]:
    """Vectors are tried by their direction first, and then as if each entry were a column."""
    dataset, name = search.dataset, "plain"
    if any(map(is_vector, dataset.features)):
        yield partial(ViewSearch.plain, table=table)
        encoder, points = FrameEncoder.fit_transform(
            dataset.features, dataset.texts, search.counter, by_entry=True
        )
        table, name = (
            TableIndex(Space(encoder, search.options.metric or "euclidean"), points),
            "entries",
        )
    for metric in _metrics_to_try(table, search.options):
        space = replace(table.space, metric=metric)
        yield partial(ViewSearch.plain, table=replace(table, space=space), name=name)


def _metrics_to_try(plain: TableIndex, options: FitOptions) -> list[MetricName]:
    if options.metric or plain.space.metric == "cosine":
        return [plain.space.metric]
    if issparse(plain.points):
        return ["euclidean", "cosine"]
    return ["euclidean"] if plain.points.shape[1] == 1 else ["euclidean", "manhattan", "cosine"]
