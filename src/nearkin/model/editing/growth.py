"""Making room in a fitted predictor for classes that came after training."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl

from nearkin.learn.arrays import Floats
from nearkin.learn.tasks import Task
from nearkin.model.predictor import Predictor, View
from nearkin.model.table_index import TableIndex

_ROWS_TO_TRY = 10
# Tried at 1, 3 and 10 on CLINC150 and Banking77, with other intents than benchmarks/editing.py has.
_MOST_BOOST = 10


def with_classes(predictor: Predictor, task: Task, features: pl.DataFrame) -> Predictor:
    """Bring a predictor up to date with the classes of its stored rows, which are `features`."""
    new = range(predictor.voters.task.n_classes, task.n_classes)
    voters = replace(predictor.voters, task=task.succeeding(predictor.voters.task))

    def updated(table: TableIndex) -> TableIndex:
        encode = cache(partial(table.space.encoder.transform, features))
        transform = table.space.transform.with_classes(encode, voters, new)
        if transform is table.space.transform:
            return table
        space = replace(table.space, transform=transform)
        return replace(table, space=space, points=transform.apply(encode()))

    return replace(predictor.with_tables(updated), voters=voters)


def with_class_weights(predictor: Predictor, n_trained: int) -> Predictor:
    """A class after the first `n_trained` has few rows because it is new, not because it is rare.

    So its rows count for more, until it is as large as a typical class. Labels do not compete
    for a row's vote, and so need no such help.
    """
    voters = predictor.voters
    if voters.task.n_classes == n_trained or not voters.task.exclusive:
        return predictor
    sizes = np.bincount(voters.targets, minlength=voters.task.n_classes)
    boosts = np.clip(np.median(sizes[:n_trained]) / sizes[n_trained:].clip(1), 1, _MOST_BOOST)
    views = tuple(_weighted(view, n_trained, boosts) for view in predictor.views)
    return replace(predictor, views=views)


def _weighted(view: View, n_trained: int, boosts: Floats) -> View:
    """Where tuned class weights favour the rare already, a new class is as rare as any."""
    trained = (view.rule.class_weights or (1.0,) * n_trained)[:n_trained]
    late = np.maximum(boosts * np.median(trained), max(trained))
    return replace(view, rule=replace(view.rule, class_weights=(*trained, *late.tolist())))


def outvoted(predictor: Predictor, inputs: pl.DataFrame, classes: range) -> list[int]:
    """Those of the classes that are predicted for none of their own first few rows."""
    # Under --before a row is not its own neighbour, so it says nothing of the rows to come.
    if predictor.scope.before is not None:
        return []
    task, targets = predictor.voters.task, predictor.voters.targets
    own = [np.flatnonzero(task.has(targets, code))[:_ROWS_TO_TRY] for code in classes]
    found = predictor.predict(inputs[rows := np.concatenate(own)])
    predicted = task.answer(found.values, found.relative_distances).predicted
    won = (task.members(predicted) & task.members(targets[rows])).sum(axis=0)
    return [code for code in classes if not won[code]]
