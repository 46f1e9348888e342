"""The trained model, as users hold it."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import polars as pl

from nearkin.files import locked
from nearkin.model import storage
from nearkin.model.cautions import (
    NO_PREDICTION,
    NOT_SCORED,
    about_new_labels,
    about_unanswered,
)
from nearkin.model.edits import Add, Edit, Edited, Relabel, Remove, one_or_many
from nearkin.model.examples import labelled_rows
from nearkin.model.explanations import Explanation, explain_rows
from nearkin.model.knowledge import Knowledge
from nearkin.model.origin import Origin, about_moved_ids
from nearkin.model.predictions import Assurance, beside
from nearkin.model.record import Record
from nearkin.model.soundness import check_sound
from nearkin.model.state import State, read_state
from nearkin.model.summary import Evaluation, Scorecard, Summary
from nearkin.model.validation import validate_on
from nearkin.reading import ReadOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Model:
    """A model from `nearkin.train` or `nearkin.load`. It holds its training rows.

    Wherever a method takes `data`, that is anything `nearkin.read` takes, and the keywords are
    those of `nearkin.read`. Columns are matched by name, and others are passed through.

    An edit is all or nothing, and other threads see the model before it or after it.
    """

    def __init__(self, state: State, origin: Origin | None = None) -> None:
        self._state, self._editing = state, Lock()
        self._origins = {origin.path: origin} if origin else {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._state,)

    @property
    def summary(self) -> Summary:
        """What training found: `scores`, `baseline`, `settings`, `warnings`; and `edits` since."""
        return self._state.summary

    @property
    def _knowledge(self) -> Knowledge:
        return self._state.knowledge

    @property
    def _record(self) -> Record:
        return self._state.record

    def __repr__(self) -> str:
        summary = self.summary
        name = summary.objective
        return (
            f"<nearkin model of {summary.target!r}: {len(self._knowledge.ids):,} rows, "
            f"k={summary.settings.k}, {name} {summary.scores[name]:.4g} "
            f"against a baseline of {summary.baseline[name]:.4g}>"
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
        state, asked = self._state, Assurance(coverage, max_error)
        table = state.knowledge.read(data, ReadOptions(**reading))
        _warn([*state.caveats(asked), *state.knowledge.doubts_about(table)])
        ours = state.predictions(state.knowledge.features_of(table), asked)
        _warn(about_unanswered(ours["prediction"].null_count(), NO_PREDICTION))
        return beside(table.cells, ours)

    def explain(self, data: Any, *, row: int | None = None, **reading: Any) -> list[Explanation]:
        """For each row of `data`, or for one counted from 0: the stored rows that voted."""
        known = self._knowledge
        table = known.read(data, ReadOptions(**reading))
        _warn(known.doubts_about(table))
        return list(explain_rows(known, known.features_of(table), row))

    def evaluate(self, data: Any, **reading: Any) -> Evaluation:
        """Score the model, and the baseline, on the rows of `data` that have a label."""
        known = self._knowledge
        table = known.read(data, ReadOptions(**reading), labelled=True)
        # Copies are told by every training column that the file has, as they were in training.
        everything = known.predictor.scope.beside(known.features).columns
        columns = [name for name in everything if name in table.values]
        features, truth, labels = labelled_rows(table, known.target, columns)
        scored = validate_on(features, truth, known.predictor, known.features)
        return Evaluation(
            **Scorecard.fields_for(scored.outcomes, scored.trivial, labels),
            rows=scored.split.scored_rows,
            copies=scored.split.crossing_copies,
            unlabelled=len(table.values) - len(truth),
            unanswered=scored.split.unanswered,
            notes=table.notes,
            warnings=(
                *known.doubts_about(table),
                *about_unanswered(scored.split.unanswered, NOT_SCORED),
                *about_new_labels(labels, known.target),
            ),
        )

    def add(self, data: Any, **reading: Any) -> list[Any]:
        """Store the labelled rows of `data`, and return their ids. Classes may be new."""
        edited = self._edit(Add.reading(self._knowledge, data, ReadOptions(**reading)))
        _warn(edited.warnings)
        return edited.ids

    def remove(self, ids: Any) -> None:
        """Forget the rows with these ids."""
        _warn(self._edit(Remove(one_or_many(ids))).warnings)

    def relabel(self, ids: Any, labels: Any) -> None:
        """Give the rows with these ids a new label: one for each, or one for all."""
        _warn(self._edit(Relabel(one_or_many(ids), one_or_many(labels))).warnings)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as one file. An existing file is replaced whole, or not at all.

        If this model was edited since it left that file, and so was the file, both sets of edits
        are kept.
        """
        with locked(Path(path)):
            _warn(self._write(Path(path)))

    def report(self, path: str | PathLike[str]) -> None:
        """Write one HTML file that works offline: the verdict, the data, the model and a map."""
        from nearkin.report import write_model_report

        write_model_report(Model(self._state), Path(path))

    def figures(self) -> dict[str, "Figure"]:
        """The report's plots by name, as matplotlib figures."""
        from nearkin.report import model_figures

        return model_figures(Model(self._state))

    def _repr_html_(self) -> str:
        from nearkin.report import notebook_summary

        return notebook_summary(self)

    def _edit(self, edit: Edit) -> Edited:
        with self._editing:
            edited = edit.apply(self._state)
            self._state = edited.state
            for origin in self._origins.values():
                origin.unsaved.append((edit, edited.ids))
        return edited

    def _write(self, path: Path) -> list[str]:
        """Save to a file whose lock is held. Returns any warning."""
        with self._editing:
            state, origins, place = self._state, self._origins, path.resolve()
            moved: dict[str, Any] = {}
            if (origin := origins.get(place)) and origin.unsaved and origin.is_outdated:
                # The edits that any other file lacks no longer lead to this state.
                (state, moved), origins = origin.merged(state), {}
            # A fault of ours must not put a file that will not open in place of one that does.
            check_sound(state.knowledge, state.record, state.summary)
            written = Origin(place, storage.write(path, state))
            # The first file is remembered too, so that saving a backup does not lose track of it.
            self._state, self._origins = state, dict(islice(origins.items(), 1)) | {place: written}
        return [about_moved_ids(moved)] if moved else []


def load(path: str | PathLike[str], *, device: str | None = None) -> Model:
    """Open a model file, to search on a `device`. Nothing in it is executed; damage is refused."""
    state, checksum = read_state(Path(path), device)
    return Model(state, Origin(Path(path).resolve(), checksum))


@contextmanager
def editing(path: Path) -> Iterator[Model]:
    """The model in a file, which is saved after the block. No other writer comes between."""
    storage.check_readable(path)
    with locked(path):
        model = load(path)
        yield model
        model._write(path)


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)
