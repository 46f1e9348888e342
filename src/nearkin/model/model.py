"""The trained model, as users hold it."""

from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nearkin.model import storage
from nearkin.model.cautions import about_new_labels
from nearkin.model.examples import feature_frame, labelled_rows
from nearkin.model.predictor import Predictor
from nearkin.model.soundness import check_sound
from nearkin.model.summary import Evaluation, Scorecard, Summary
from nearkin.model.target import Target
from nearkin.model.validation import validate_on
from nearkin.reading import Layout, ReadOptions, Table, read_batches, read_table


@dataclass(frozen=True)
class Knowledge:
    """All that a model needs to answer: how to read a row, and the rows that vote on it."""

    layout: Layout
    target: Target
    ids: pl.Series
    features: pl.DataFrame
    predictor: Predictor

    def read(self, data: Any, options: ReadOptions, *, labelled: bool = False) -> Table:
        required = self.predictor.columns + [self.target.column] * labelled
        return read_table(data, options, layout=self.layout, required=required)

    def predict(self, table: Table) -> pl.DataFrame:
        """The table's cells as they were typed, and our columns after them."""
        answers = self.predictor.answers(feature_frame(table, self.predictor.columns))
        n_classes = len(self.target.labels)
        nothing = self.target.decode(np.zeros((0, n_classes) if n_classes else 0))
        predictions = pl.concat([nothing, *map(self.target.decode, answers)])
        return table.cells.with_columns(_renamed_apart([predictions], table.cells.columns))


class Model:
    """A model from `nearkin.train` or `nearkin.load`. It holds its training rows.

    Wherever a method takes `data`, that is anything `nearkin.read` takes, and the keywords are
    those of `nearkin.read`. Columns are matched by name, and others are passed through.
    """

    def __init__(self, knowledge: Knowledge, summary: Summary) -> None:
        self._knowledge = knowledge
        self.summary = summary
        """What training found: `scores`, `baseline`, `settings`, `warnings` and more."""

    def __repr__(self) -> str:
        summary = self.summary
        name = summary.objective
        return (
            f"<nearkin model of {summary.target!r}: {summary.rows:,} rows, k={summary.settings.k}, "
            f"{name} {summary.scores[name]:.4g} against a baseline of {summary.baseline[name]:.4g}>"
        )

    def predict(self, data: Any, **reading: Any) -> pl.DataFrame:
        """Every row of `data`, in order, with a `prediction` column added."""
        return self._knowledge.predict(self._knowledge.read(data, ReadOptions(**reading)))

    def evaluate(self, data: Any, **reading: Any) -> Evaluation:
        """Score the model, and the baseline, on the rows of `data` that have a label."""
        known = self._knowledge
        table = known.read(data, ReadOptions(**reading), labelled=True)
        features, truth, labels = labelled_rows(table, known.target, known.predictor.columns)
        scored = validate_on(features, truth, known.predictor, known.features)
        return Evaluation(
            **Scorecard.fields_for(scored.outcomes, scored.trivial, labels),
            rows=len(truth),
            copies=scored.split.crossing_copies,
            unlabelled=len(table.values) - len(truth),
            warnings=(
                *(doubt.message for doubt in table.doubts),
                *about_new_labels(labels, known.target),
            ),
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as one file. An existing file is replaced whole, or not at all."""
        storage.write(Path(path), _Saved(self._knowledge, self.summary))


@dataclass(frozen=True)
class _Saved:
    knowledge: Knowledge
    summary: Summary

    def __post_init__(self) -> None:
        known = self.knowledge
        check_sound(known.predictor, known.features, known.ids, known.target)


def load(path: str | PathLike[str]) -> Model:
    """Open a model file. Nothing in it is executed, and a damaged one is refused."""
    saved = storage.read(Path(path), _Saved)
    return Model(saved.knowledge, saved.summary)


def predict_in_batches(
    model: Model, data: Any, options: ReadOptions
) -> Iterator[tuple[pl.DataFrame, list[str]]]:
    """`Model.predict` for data of any length: each batch's rows, and the doubts about them."""
    known = model._knowledge
    for table in read_batches(data, options, layout=known.layout, required=known.predictor.columns):
        yield known.predict(table), [doubt.message for doubt in table.doubts]


def _renamed_apart(ours: list[pl.Series], theirs: list[str]) -> Iterator[pl.Series]:
    # Without regard to case, which a spreadsheet or a database would not tell apart.
    taken = {name.casefold() for name in theirs}
    for column in ours:
        name = column.name
        while name in taken:
            name = f"nearkin_{name}"
        yield column.alias(name)
