"""The trained model, as users hold it."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from nearkin.model import storage
from nearkin.model.cautions import about_new_labels
from nearkin.model.examples import labelled_rows
from nearkin.model.explanations import Explanation, explain_rows
from nearkin.model.knowledge import Knowledge
from nearkin.model.predictions import Assurance, beside, prediction_columns
from nearkin.model.record import Record
from nearkin.model.soundness import check_record, check_sound
from nearkin.model.summary import Evaluation, Scorecard, Summary
from nearkin.model.validation import validate_on
from nearkin.reading import ReadOptions, Table, read_batches

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Model:
    """A model from `nearkin.train` or `nearkin.load`. It holds its training rows.

    Wherever a method takes `data`, that is anything `nearkin.read` takes, and the keywords are
    those of `nearkin.read`. Columns are matched by name, and others are passed through.
    """

    def __init__(self, knowledge: Knowledge, record: Record, summary: Summary) -> None:
        self._knowledge = knowledge
        self._record = record
        self.summary = summary
        """What training found: `scores`, `baseline`, `settings`, `warnings` and more."""

    def __repr__(self) -> str:
        summary = self.summary
        name = summary.objective
        return (
            f"<nearkin model of {summary.target!r}: {summary.rows:,} rows, k={summary.settings.k}, "
            f"{name} {summary.scores[name]:.4g} against a baseline of {summary.baseline[name]:.4g}>"
        )

    def predict(
        self,
        data: Any,
        *,
        coverage: float | None = None,
        max_error: float | None = None,
        **reading: Any,
    ) -> pl.DataFrame:
        """Every row of `data`, in order, plus `prediction`, `confidence` (classes), `unfamiliar`.

        `coverage` adds a `prediction_set`, or `lower` and `upper`, that holds the truth about that
        often. `max_error` adds `abstain`, so that the other rows err at about that rate at most.
        These rates were measured in validation; they are not guaranteed.
        """
        asked = Assurance(coverage, max_error)
        table = self._knowledge.read(data, ReadOptions(**reading))
        for message in (*self._caveats(asked), *(doubt.message for doubt in table.doubts)):
            warnings.warn(message, stacklevel=2)
        return self._predict(table, asked)

    def explain(self, data: Any, *, row: int | None = None, **reading: Any) -> list[Explanation]:
        """For each row of `data`, or for one counted from 0: the stored rows that voted."""
        known = self._knowledge
        features = known.features_of(known.read(data, ReadOptions(**reading)))
        return list(explain_rows(known, features, row))

    def evaluate(self, data: Any, **reading: Any) -> Evaluation:
        """Score the model, and the baseline, on the rows of `data` that have a label."""
        known = self._knowledge
        table = known.read(data, ReadOptions(**reading), labelled=True)
        # Copies are told by every training column that the file has, as they were in training.
        columns = [name for name in known.features.columns if name in table.values]
        features, truth, labels = labelled_rows(table, known.target, columns)
        scored = validate_on(features, truth, known.predictor, known.features)
        return Evaluation(
            **Scorecard.fields_for(scored.outcomes, scored.trivial, labels),
            rows=len(truth),
            copies=scored.split.crossing_copies,
            unlabelled=len(table.values) - len(truth),
            notes=table.notes,
            warnings=(
                *(doubt.message for doubt in table.doubts),
                *about_new_labels(labels, known.target),
            ),
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as one file. An existing file is replaced whole, or not at all."""
        storage.write(Path(path), _Saved(self._knowledge, self._record, self.summary))

    def report(self, path: str | PathLike[str]) -> None:
        """Write one HTML file that works offline: the verdict, the data, the model and a map."""
        from nearkin.report import write_model_report

        write_model_report(self, Path(path))

    def figures(self) -> dict[str, "Figure"]:
        """The report's plots by name, as matplotlib figures."""
        from nearkin.report import model_figures

        return model_figures(self)

    def _repr_html_(self) -> str:
        from nearkin.report import notebook_summary

        return notebook_summary(self)

    def _caveats(self, asked: Assurance) -> list[str]:
        return list(asked.caveats(self._knowledge.target, self._record.calibration))

    def _predict(self, table: Table, asked: Assurance) -> pl.DataFrame:
        known, calibration = self._knowledge, self._record.calibration
        batches = known.predictor.answers(known.features_of(table))
        ours = (prediction_columns(each, known.target, calibration, asked) for each in batches)
        return beside(table.cells, pl.concat(ours))


@dataclass(frozen=True)
class _Saved:
    knowledge: Knowledge
    record: Record
    summary: Summary

    def __post_init__(self) -> None:
        known = self.knowledge
        check_sound(known.predictor, known.features, known.ids, known.target)
        check_record(self.record, known.features, known.target)


def load(path: str | PathLike[str]) -> Model:
    """Open a model file. Nothing in it is executed, and a damaged one is refused."""
    saved = storage.read(Path(path), _Saved)
    return Model(saved.knowledge, saved.record, saved.summary)


class Batch(NamedTuple):
    rows: pl.DataFrame
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def predict_in_batches(
    model: Model, data: Any, options: ReadOptions, asked: Assurance
) -> Iterator[Batch]:
    """`Model.predict` for data of any length."""
    known, caveats = model._knowledge, model._caveats(asked)
    for table in read_batches(data, options, layout=known.layout, required=known.predictor.columns):
        doubts = (doubt.message for doubt in table.doubts)
        yield Batch(model._predict(table, asked), table.notes, (*caveats, *doubts))
