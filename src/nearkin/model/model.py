"""The trained model, as users hold it."""

from dataclasses import replace
from itertools import islice
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, Self, TypeVar

import polars as pl

from nearkin.errors import NearkinError
from nearkin.files import locked
from nearkin.model.decisions import Costs, Decisions
from nearkin.model.editing.edits import Add, Edit, Relabel, Remove
from nearkin.model.export import exported
from nearkin.model.io import pickling
from nearkin.model.io.file import read_state, write_state
from nearkin.model.io.merging import SourceFile, about_moved_ids
from nearkin.model.options import core_limit, read_options
from nearkin.model.prediction.columns import about_unanswered, beside, predict
from nearkin.model.prediction.comparables import comparables
from nearkin.model.prediction.evaluation import evaluate
from nearkin.model.prediction.explanations import explain_rows
from nearkin.model.prediction.input_check import doubts_about
from nearkin.model.prediction.options import PredictOptions, about_calibration
from nearkin.model.spelled import one_or_many
from nearkin.model.state import State
from nearkin.model.summary import Evaluation, Summary
from nearkin.reading import Output, as_output, check_output
from nearkin.spelling import as_keywords, warn

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Findings = TypeVar("Findings", Summary, Evaluation)


class Model:
    """A model from `nearkin.train` or `nearkin.load`, which are the only ways to make one.

    It holds its training rows. The columns of any data that it is given are matched by name, and
    others are passed through. An edit is all or nothing, and other threads see the model before
    it or after it.

    Examples
    --------
    >>> import nearkin
    >>> fruit = {"grams": [10, 12, 15, 150, 160, 170], "fruit": ["plum"] * 3 + ["pear"] * 3}
    >>> model = nearkin.train(fruit, "fruit", kind={"grams": "number"}, k=1)
    >>> model.predict([{"grams": 14}])["prediction"].to_list()
    ['plum']
    >>> [(each.id, each.share) for each in model.explain([{"grams": 14}])[0].neighbors]
    [(2, 1.0)]
    """

    def __init__(self, state: State, source: SourceFile | None = None) -> None:
        if not isinstance(state, State):
            raise NearkinError(
                "A model comes from nearkin.train(data, target) or nearkin.load(path)."
            )
        if not hasattr(state, "target"):  # The first release's pickles call this with their state.
            state = pickling.unpacked_state(pickling.as_format_1(state=state))
        self._state, self._editing = state, Lock()
        self._files = {source.path: source} if source else {}

    def __getstate__(self) -> dict[str, Any]:
        return pickling.packed(state=self._state) | {"device": self._state.device}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        Model.__init__(self, pickling.unpacked_state(saved).on(saved["device"]))

    @property
    def summary(self) -> Summary:
        """What training found: `scores`, `baseline`, `settings`, `warnings`; and `edits` since."""
        return _with_keywords(self._state.summary)

    def __repr__(self) -> str:
        summary = self._state.summary
        name = summary.objective
        return (
            f"<nearkin model of {summary.target!r}: {len(self._state.ids):,} rows, "
            f"k={summary.settings.k}, {name} {summary.scores[name]:.4g} "
            f"against a baseline of {summary.baseline[name]:.4g}>"
        )

    def predict(
        self,
        data: Any,
        *,
        coverage: float | None = None,
        max_error: float | None = None,
        probabilities: bool = False,
        top: int | None = None,
        neighbors: int | None = None,
        positive: Any = None,
        threshold: float | None = None,
        cost: Costs | None = None,
        output: Output = "polars",
        **reading: Any,
    ) -> Any:
        """Every row of `data`, in order, plus `prediction`, `confidence` (classes), `unfamiliar`.

        The two rates were measured in validation. They are not guaranteed.

        Parameters
        ----------
        data : path, frame, array or list of dicts
            Anything that `nearkin.read` takes.
        coverage : float, optional
            Add a `prediction_set`, or `lower` and `upper`, that holds the truth about this often.
        max_error : float, optional
            Add `abstain`, so that the other rows err at this rate at most.
        probabilities : bool
            Add a column `probability_LABEL` for each class.
        top : int, optional
            Add `prediction_2`, `confidence_2` and so on, up to this.
        neighbors : int, optional
            Add `neighbor_1_id`, `neighbor_1_label`, `neighbor_1_share` and so on, up to this.
        positive, threshold, cost : optional
            As in `nearkin.train`, in place of what the model has.
        output : {"polars", "pandas"}
            The kind of frame to return. A pandas frame has the index of `data`.
        **reading
            The keywords of `nearkin.read`, but for `kind`.
        """
        check_output(output)
        asked = PredictOptions(coverage, max_error, probabilities, top, neighbors)
        state = self._state.deciding(Decisions.of(positive, threshold, cost))
        table = state.read(data, read_options(reading, self.predict))
        warn([*asked.caveats(state), *doubts_about(state, table)])
        ours = predict(state, state.inputs_of(table), asked)
        warn(about_unanswered(ours["prediction"].null_count()))
        return as_output(beside(table.cells, ours), output, data, table=table, passes_cells=True)

    def explain(
        self,
        data: Any,
        *,
        row: int | None = None,
        neighbors: int | None = None,
        positive: Any = None,
        threshold: float | None = None,
        cost: Costs | None = None,
        output: Output | None = None,
        **reading: Any,
    ) -> Any:
        """For each row of `data`, an `Explanation`: the stored rows that voted, and their shares.

        Parameters
        ----------
        data : path, frame, array or list of dicts
            Anything that `nearkin.read` takes.
        row : int, optional
            Explain only this row, counted from 0.
        neighbors : int, optional
            Give only this many voters for each row, those with the largest shares.
        positive, threshold, cost : optional
            As in `nearkin.train`, in place of what the model has.
        output : {"polars", "pandas"}, optional
            Return such a frame in place of the list, with a line for each row and voter.
        **reading
            The keywords of `nearkin.read`, but for `kind`.
        """
        check_output(output or "polars")
        state = self._state.deciding(Decisions.of(positive, threshold, cost))
        table = state.read(data, read_options(reading, self.explain))
        warn([*about_calibration(state), *doubts_about(state, table)])
        if output is None:
            return list(explain_rows(state, state.inputs_of(table), row, neighbors))
        lines = pl.concat(comparables(state, state.inputs_of(table), row, neighbors))
        return as_output(lines, output, data, table=table, rows=lines["row"].to_list())

    def evaluate(
        self,
        data: Any,
        *,
        positive: Any = None,
        threshold: float | None = None,
        cost: Costs | None = None,
        **reading: Any,
    ) -> Evaluation:
        """Score the model, and the baseline, on the rows of `data` that have a label.

        Parameters
        ----------
        data : path, frame, array or list of dicts
            Anything that `nearkin.read` takes.
        positive, threshold, cost : optional
            As in `nearkin.train`, in place of what the model has.
        **reading
            The keywords of `nearkin.read`, but for `kind`.
        """
        state = self._state.deciding(Decisions.of(positive, threshold, cost))
        table = state.read(data, read_options(reading, self.evaluate), labelled=True)
        return _with_keywords(evaluate(state, table))

    def rows(self, *, output: Output = "polars") -> Any:
        """The stored rows as they have been corrected, each with its id and its target.

        Parameters
        ----------
        output : {"polars", "pandas"}
            The kind of frame to return.
        """
        check_output(output)
        return as_output(exported(self._state), output)

    def retrain(self, *, threads: int | None = None) -> Self:
        """Tune, validate and calibrate again on the stored rows, with the same options and ids.

        Like an edit, it changes this model, which it returns.

        Parameters
        ----------
        threads : int, optional
            Use at most this many cores.
        """
        from nearkin.model.training.retraining import Retrain

        with core_limit(threads):
            self._edit(Retrain())
        return self

    def add(self, data: Any, **reading: Any) -> list[Any]:
        """Store the labelled rows of `data`, and return their ids. Classes may be new.

        Parameters
        ----------
        data : path, frame, array or list of dicts
            Anything that `nearkin.read` takes.
        **reading
            The keywords of `nearkin.read`, but for `kind`.
        """
        return self._edit(Add.reading(self._state, data, read_options(reading, self.add)))

    def remove(self, ids: Any) -> None:
        """Forget rows.

        Parameters
        ----------
        ids : id or list of ids
            As `explain` shows them.
        """
        self._edit(Remove(one_or_many(ids)))

    def relabel(self, ids: Any, labels: Any) -> None:
        """Correct the labels of rows.

        Parameters
        ----------
        ids : id or list of ids
            As `explain` shows them.
        labels : label or list of labels
            One for each id, or one for all.
        """
        self._edit(Relabel(one_or_many(ids), one_or_many(labels)))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as one file.

        If this model was edited since it left that file, and so was the file, both sets of edits
        are kept.

        Parameters
        ----------
        path : path
            A model that is already there is replaced whole, or not at all.
        """
        with locked(Path(path)), self._editing:
            state, files, place = self._state, self._files, Path(path).resolve()
            moved: dict[str, Any] = {}
            if (source := files.get(place)) and source.unsaved and source.is_outdated:
                # The edits that any other file lacks no longer lead to this state.
                (state, moved), files = source.merged(state), {}
            written = SourceFile(place, write_state(Path(path), state), state.summary)
            # The first file is remembered too, so that saving a backup does not lose track of it.
            self._state, self._files = state, dict(islice(files.items(), 1)) | {place: written}
        warn([about_moved_ids(moved)] if moved else [])

    def report(self, path: str | PathLike[str]) -> None:
        """Write one HTML file that works offline: the scores, the data, the model and a map.

        Parameters
        ----------
        path : path
            Where to write it.
        """
        from nearkin.report import write_model_report

        write_model_report(self._state, Path(path))

    def figures(self) -> dict[str, "Figure"]:
        """The report's plots by name, as matplotlib figures."""
        from nearkin.report import model_figures

        return model_figures(self._state)

    def _repr_html_(self) -> str:
        from nearkin.report import notebook_summary

        return notebook_summary(self.summary)

    def _edit(self, edit: Edit) -> list[Any]:
        with self._editing:
            edited = edit.apply(self._state)
            self._state = edited.state
            for source in self._files.values():
                source.unsaved.append((edit, edited.ids))
        warn(edited.warnings, stacklevel=4)
        return edited.ids


def load(path: str | PathLike[str], *, device: str | None = None) -> Model:
    """Open a model file. Nothing in it is executed, and a damaged one is refused.

    Parameters
    ----------
    path : path
        A file that `Model.save` or `nearkin train -o` wrote, in this release or an earlier one.
    device : str, optional
        Search on this PyTorch device, such as "cuda".

    Examples
    --------
    >>> import nearkin, tempfile
    >>> homes = {"rooms": [1, 1, 2, 3, 3, 5], "rent": [500, 550, 700, 900, 950, 1400]}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     nearkin.train(homes, "rent", k=1).save(f"{folder}/rent.nearkin")
    ...     model = nearkin.load(f"{folder}/rent.nearkin")
    >>> model.predict([{"rooms": 2}])["prediction"].to_list()
    [700.0]
    """
    state, checksum = read_state(Path(path), device)
    return Model(state, SourceFile(Path(path).resolve(), checksum, state.summary))


def state_of(model: Model) -> State:
    """For nearkin's own front ends. As a function, it is no part of what `Model` promises."""
    return model._state


def _with_keywords(found: Findings) -> Findings:
    notes, doubts = (tuple(map(as_keywords, each)) for each in (found.notes, found.warnings))
    return replace(found, notes=notes, warnings=doubts)
