"""Making room in a fitted predictor for new levels, terms and classes, without moving old rows.

The one exception is a new text class. The old class scores would scatter its rows, so it gets a
score of its own, and every row is placed again.
"""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array, issparse

from nearkin.learn.arrays import Floats, Ints, spread_columns
from nearkin.learn.distances.pieces import Projection
from nearkin.learn.distances.term_map import TermMap
from nearkin.model.predictor import Predictor, View

_ROWS_TO_TRY = 10
# Tried at 1, 3 and 10 on CLINC150 and Banking77, with other intents than benchmarks/editing.py has.
_MOST_FAVOUR = 10


def with_vocabulary(predictor: Predictor, new: pl.DataFrame, stored: pl.DataFrame) -> Predictor:
    return replace(predictor, views=tuple(_grown(view, new, stored) for view in predictor.views))


def with_classes(
    predictor: Predictor, n_classes: int, n_trained: int, features: pl.DataFrame
) -> Predictor:
    """Bring a predictor up to date with the classes of its stored rows, which are `features`.

    Training saw the first `n_trained` classes.
    """
    if not n_classes:
        return predictor
    new = range(predictor.electorate.n_classes, n_classes)
    electorate = replace(predictor.electorate, n_classes=n_classes)
    views = tuple(_scored(view, features, electorate.targets, new) for view in predictor.views)
    return with_favour(replace(predictor, views=views, electorate=electorate), n_trained)


def with_favour(predictor: Predictor, n_trained: int) -> Predictor:
    """A class added after training has few rows because it is new, not because it is rare.

    So its rows count for more, until it is as large as a typical class.
    """
    voters = predictor.electorate
    if voters.n_classes == n_trained:
        return predictor
    sizes = np.bincount(voters.targets, minlength=voters.n_classes)
    favour = np.clip(np.median(sizes[:n_trained]) / sizes[n_trained:].clip(1), 1, _MOST_FAVOUR)
    views = tuple(_weighted(view, n_trained, favour) for view in predictor.views)
    return replace(predictor, views=views)


def outvoted(predictor: Predictor, features: pl.DataFrame, classes: range) -> list[int]:
    """Those of the classes that are predicted for none of their own first few rows."""
    # Under --before a row is not its own neighbour, so it says nothing of the rows to come.
    if not classes or predictor.scope.before is not None:
        return []
    targets = predictor.electorate.targets
    rows = np.concatenate([np.flatnonzero(targets == code)[:_ROWS_TO_TRY] for code in classes])
    winners = predictor.answer(predictor.scope.beside(features)[rows]).values.argmax(axis=1)
    return sorted(set(classes) - set(winners[winners == targets[rows]].tolist()))


def _grown(view: View, new: pl.DataFrame, stored: pl.DataFrame) -> View:
    space = view.space
    encoder = space.encoder.grown(new, stored)
    if (width := len(encoder.owners)) == len(space.encoder.owners):
        return view
    places, projection = space.encoder.places_in(encoder), space.projection
    if isinstance(projection, Projection):
        projection = projection.widened(places, encoder.owners, 1 + (space.metric != "manhattan"))
        places = np.arange(view.stored.shape[1])
    elif isinstance(projection, TermMap):
        projection = projection.widened(places, width)
        places = np.concatenate([places, width + np.arange(view.stored.shape[1] - len(places))])
    space = replace(space, encoder=encoder, projection=projection)
    sample = space.points(new[:1])
    # With no level or term at all, the rows were stored as one column of zeros.
    points = view.stored if len(places) else view.stored[:, :0]
    points = csr_array(points) if issparse(sample) else points
    return replace(view, space=space, stored=spread_columns(points, places, sample.shape[1]))


def _weighted(view: View, n_trained: int, favour: Floats) -> View:
    """Where tuned class weights favour the rare already, a new class is as rare as any."""
    trained = (view.rule.class_weights or (1.0,) * n_trained)[:n_trained]
    late = np.maximum(favour * np.median(trained), max(trained))
    return view.ruled_by(replace(view.rule, class_weights=(*trained, *late.tolist())))


def _scored(view: View, features: pl.DataFrame, targets: Ints, new: range) -> View:
    term_map = view.space.projection
    if not isinstance(term_map, TermMap) or term_map.scorer is None:
        return view
    if not (due := term_map.scorer.classes_due(np.bincount(targets, minlength=new.stop), new)):
        return view
    encoded = view.space.encoder.transform(features)
    term_map = replace(term_map, scorer=term_map.scorer.with_classes(encoded, targets, due))
    space = replace(view.space, projection=term_map)
    return replace(view, space=space, stored=space.project(encoded))
