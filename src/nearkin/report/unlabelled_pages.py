"""The reports on the jobs that need no target: `outliers`, `match` and `dedupe`."""

from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from nearkin.learn.arrays import Bools, Floats
from nearkin.matching.one_list import Duplicates
from nearkin.matching.two_lists import Matching
from nearkin.report.columns import DataFacts
from nearkin.report.data_plots import data_figures, spread_figure
from nearkin.report.distributions import distribution
from nearkin.report.drawing import AXIS, BLUE, MEDIUM, blank_histogram, house_style
from nearkin.report.labels import add_legend, log_ticks
from nearkin.report.pairs import Records
from nearkin.report.phrases import cell_writer
from nearkin.report.rendering import write_page
from nearkin.report.rows import RowNames
from nearkin.unlabelled.source import WholeTable

_MOST_OUTLIERS, _ODDEST_OF_THE_ORDINARY, _MOST_COLUMNS = 100, 5, 8
_MOST_DOUBTFUL, _MOST_SURE = 20, 10
_MOST_GROUPS, _MOST_MEMBERS = 10, 6
_BINS = 20


def write_outlier_report(whole: WholeTable, found: pl.DataFrame, path: Path) -> None:
    """`found` has the columns that `outliers` adds, for every row of the table."""
    found, features = found[whole.rows], whole.dataset.features
    n_outliers = int(found["outlier"].sum())
    ranked = found.with_row_index().sort(
        "outlier", "outlier_score", "index", descending=[True, True, False]
    )
    listed = ranked[: min(n_outliers, _MOST_OUTLIERS) or _ODDEST_OF_THE_ORDINARY]
    names = RowNames(whole.dataset.ids, whole.table.places.take(whole.rows))
    columns = [(each, cell_writer(each, 80)) for each in features[:, :_MOST_COLUMNS]]
    lines = [
        (names[row], score, reason, [write(column[row]) for column, write in columns])
        for row, score, reason in listed["index", "outlier_score", "reason"].rows()
    ]
    data = DataFacts.of_table(features, whole.table.layout)
    with house_style():
        scores = _scores(found["outlier_score"].to_numpy(), found["outlier"].to_numpy())
        figures = dict(data_figures(data)) | {"outlier scores": scores}
    facts = {"n_rows": len(found), "n_outliers": n_outliers, "lines": lines, "names": names}
    read = {"notes": whole.table.notes, "doubts": whole.warnings, "data": data}
    shown = {"compared": features.columns, "columns": features.columns[:_MOST_COLUMNS]}
    write_page(path, "outliers.html", figures, **facts, **read, **shown)


def write_match_report(found: Matching, path: Path) -> None:
    links = found.links
    with house_style():
        figures = {"confidence": _confidence(links.confidence, links.matched, "matched")}
    sizes = {"n_matched": int(links.matched.sum()), "sizes": list(map(len, found.lists))}
    facts = {"links": links, "unused": list(found.unused()), "doubts": list(found.warnings())}
    write_page(path, "match.html", figures, **_pairs(Records(found.comparison)), **sizes, **facts)


def write_dedupe_report(found: Duplicates, path: Path) -> None:
    groups, records = found.groups, Records(found.comparison)
    firsts, sizes = np.unique_counts(groups.firsts)
    largest = [n for n in np.argsort(-sizes, kind="stable")[:_MOST_GROUPS] if sizes[n] > 1]
    members = (np.flatnonzero(groups.firsts == firsts[n])[:_MOST_MEMBERS] for n in largest)
    shown = [list(records.group(rows.tolist())) for rows in members]
    is_grouped = np.bincount(groups.firsts)[groups.firsts] > 1
    with house_style():
        figures = {"confidence": _confidence(groups.chances, is_grouped, "in a group")}
        if spread := distribution(pl.Series(sizes[sizes > 1]), "number"):
            figures["group sizes"] = spread_figure(spread, MEDIUM)
    write_page(
        path,
        "dedupe.html",
        figures,
        **_pairs(records),
        n_rows=len(found.rows),
        sizes=sizes[sizes > 1].tolist(),
        spread=spread,
        largest=list(zip(sizes[largest].tolist(), shown, strict=True)),
        unused=found.rows.counters,
        doubts=list(found.warnings()),
    )


def _pairs(records: Records) -> dict[str, object]:
    comparison = records.comparison
    doubtful = comparison.doubtful(len(comparison.pairs))
    notes = (note for each in comparison.lists.values() for note in each.table.notes)
    return {
        "pairings": comparison.pairings,
        "names": records.names["left"],
        "n_doubtful": len(doubtful),
        "n_answered": len(comparison.answered),
        "doubtful": records.pairs(doubtful[:_MOST_DOUBTFUL]),
        "sure": records.pairs(comparison.sure(_MOST_SURE)),
        "notes": list(dict.fromkeys(notes)),
    }


def _confidence(chances: Floats, chosen: Bools, meaning: str) -> Figure:
    edges = np.linspace(0, 1, _BINS + 1)
    figure = _two_kinds(np.clip(chances, 0, 1), chosen, edges, [f"not {meaning}", meaning])
    figure.axes[0].set(xlabel="confidence", xlim=(0, 1))
    return figure


def _scores(scores: Floats, flagged: Bools) -> Figure:
    scores = np.clip(scores, 1e-3, 1e12)
    edges = np.geomspace(scores.min() / 1.01, scores.max() * 1.01, 2 * _BINS + 1)
    figure = _two_kinds(scores, flagged, edges, ["ordinary", "outlier"])
    figure.axes[0].set(xscale="log", xlabel="outlier score")
    log_ticks(figure.axes[0].xaxis)
    return figure


def _two_kinds(values: Floats, marked: Bools, edges: Floats, names: list[str]) -> Figure:
    """A histogram of rows, with the marked ones at the foot of each bar."""
    figure, axes = blank_histogram(MEDIUM, 2.6)
    for own, colour in ((values, AXIS), (values[marked], BLUE)):
        axes.stairs(np.histogram(own, edges)[0], edges, fill=True, color=colour)
    add_legend(figure, axes.patches, names, loc="outside lower center", ncols=2)
    # The rows that matter are the few.
    axes.set(yscale="log", ylabel="rows, on a log scale", ylim=(0.6, None))
    log_ticks(axes.yaxis, steps=[1])
    return figure
