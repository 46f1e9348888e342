"""The reports on a model and on a table."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from nearkin.files import FileKind, check_writable
from nearkin.model.auditing import audit_model
from nearkin.model.state import State
from nearkin.model.summary import Summary
from nearkin.reading import Table
from nearkin.reading.profile import profile
from nearkin.report.columns import DataFacts
from nearkin.report.confusion import Confusion
from nearkin.report.data_plots import data_figures
from nearkin.report.dots import Dots
from nearkin.report.drawing import house_style
from nearkin.report.mistakes import shown_columns, worst_mistakes
from nearkin.report.model_plots import MOST_IMPORTANT, MOST_SCATTERED, model_plots
from nearkin.report.rendering import render, write_page
from nearkin.report.rows import StoredRows
from nearkin.report.tasks import PARTS
from nearkin.report.thresholds import positive_of_two, slider_data
from nearkin.report.tsne import TsneMap


def write_model_report(state: State, path: Path) -> None:
    """Write the scores, the data, the model, the map, the worst mistakes and the audit."""
    check_writable(path, FileKind.PAGE)
    summary, tsne, parts = state.summary, TsneMap.of(state), PARTS[state.summary.task]
    data, stored, positive = parts.data(state), StoredRows(state), positive_of_two(state)
    with house_style():
        figures = dict([*data_figures(data), *model_plots(state, parts.plots(state))])
    write_page(
        path,
        "model.html",
        figures,
        summary=summary,
        data=data,
        stored=stored,
        cuts=state.target.bins,
        weight=state.row_rules.weight_column,
        misses=_large_misses(state),
        confusion=Confusion.of(summary.classes),
        positive=None if positive is None else state.target.captions[positive],
        slider=slider_data(state),
        tsne=tsne,
        map=Dots.of(tsne, stored, *parts.legend(tsne, state.target)),
        mistakes=list(worst_mistakes(stored)),
        leading=shown_columns(state),
        has_votes=state.held_out.voters is not None,
        audit=audit_model(state),
        MOST_IMPORTANT=MOST_IMPORTANT,
        MOST_SCATTERED=MOST_SCATTERED,
    )


def write_data_report(table: Table, path: Path) -> None:
    """Write the data part alone: how the table was read, and what is in its columns."""
    check_writable(path, FileKind.PAGE)
    data = DataFacts.of_table(table.all_values, table.layout)
    with house_style():
        figures = dict(data_figures(data))
    doubts = profile(table).doubts
    write_page(path, "table.html", figures, data=data, notes=table.notes, doubts=doubts)


def model_figures(state: State) -> dict[str, Figure]:
    """The report's figures by name. They belong to the caller: pyplot does not know of them."""
    tsne, parts = TsneMap.of(state), PARTS[state.summary.task]
    with house_style():
        plots = [*data_figures(parts.data(state)), *model_plots(state, parts.plots(state))]
        return dict([*plots, ("map", parts.still_map(tsne, state.target))])


def notebook_summary(summary: Summary) -> str:
    """The scores as a fragment of HTML, which takes its colours from the notebook."""
    return render("notebook.html", summary=summary)


def _large_misses(state: State) -> list[float]:
    """Where numbers are predicted: the miss that one row in ten exceeds, and the largest."""
    outcomes = state.held_out.calibration.outcomes
    if outcomes.n_classes or not len(outcomes.truth):
        return []
    return np.quantile(state.predictor.voters.task.mistake_sizes(outcomes), [0.9, 1]).tolist()
