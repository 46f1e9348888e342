"""Figures of the model."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from nearkin.model.state import State
from nearkin.model.summary import Summary
from nearkin.model.targets import Target
from nearkin.number_format import NumberFormat
from nearkin.report.columns import sample_rows
from nearkin.report.confusion import Confusion
from nearkin.report.decision_plots import decision_plots
from nearkin.report.dots import colours_by_class, legend_names
from nearkin.report.drawing import (
    AMOUNTS,
    BLUE,
    GREY,
    INK,
    MEDIUM,
    ORANGE,
    bars,
    blank,
    class_colours,
    heat_map,
)
from nearkin.report.labels import add_legend, log_ticks, name_axis, number_ticks
from nearkin.report.mistakes import listed_outcomes
from nearkin.report.tsne import TsneMap
from nearkin.wording import SCORE_NAMES

Plot = tuple[str, Figure]

MOST_SCATTERED = 2_000
MOST_IMPORTANT = 15
_LEGEND_ROWS = 38


def model_plots(state: State, of_task: Iterable[Plot]) -> Iterator[Plot]:
    summary = state.summary
    if any(len(curve.ks) > 1 for curve in summary.curves):
        yield "score against k", _score_against_k(summary)
    yield from of_task
    if len(summary.importance) > 1:
        names = list(summary.importance)[:MOST_IMPORTANT]
        parts = [summary.importance[name] for name in names]
        yield "importance", bars(parts, names, [f"{part:.1%}" for part in parts], MEDIUM)


def class_plots(state: State) -> Iterator[Plot]:
    yield "confusion", _confusion(Confusion.of(state.summary.classes))
    yield from decision_plots(state)


def number_plots(state: State) -> Iterator[Plot]:
    # An edit drops the outcomes of the rows that it touches, and may leave none.
    if len(state.held_out.rows):
        yield "predicted against actual", _predicted(state)


def class_map(tsne: TsneMap, target: Target) -> Figure:
    """The map as a still picture. The report draws its own, which is interactive."""
    colours, names = colours_by_class(tsne, target), legend_names(target)
    n_columns = -(-len(colours) // _LEGEND_ROWS)
    figure, axes = blank(7 + 2 * n_columns, 7)
    for code, colour in colours.items():
        axes.plot(*tsne.places[tsne.targets == code].T, "o", color=colour, markersize=3, mew=0)
    style = {"ncols": n_columns, "markerscale": 2, "labelspacing": 0.3}
    add_legend(figure, axes.lines, [names[c] for c in colours], loc="outside right upper", **style)
    axes.set(aspect="equal")
    axes.set_axis_off()
    return figure


def number_map(tsne: TsneMap, target: Target) -> Figure:
    (x, y), (figure, axes) = tsne.places.T, blank(8, 7)
    dots = axes.scatter(x, y, s=8, c=tsne.targets, cmap=AMOUNTS, linewidths=0)
    scale = figure.colorbar(dots, shrink=0.6).ax.yaxis
    number_ticks(scale, years=NumberFormat.of(pl.Series(tsne.targets)).is_year)
    name_axis(scale, target.column)
    axes.set(aspect="equal")
    axes.set_axis_off()
    return figure


def _score_against_k(summary: Summary) -> Figure:
    curves = [curve for curve in summary.curves if not curve.is_dropped]
    figure, axes = blank(MEDIUM, 2.8 + 0.2 * -(-len(curves) // 2))
    used = {(view.distance, view.metric): view.k for view in summary.settings.views}
    for curve, colour in zip(curves, class_colours(len(curves)), strict=True):
        axes.plot(curve.ks, curve.scores, color=colour, label=f"{curve.distance}, {curve.metric}")
        if (k := used.get((curve.distance, curve.metric))) in curve.ks:
            axes.plot(k, curve.scores[curve.ks.index(k)], "o", color=colour, mec=INK, zorder=3)
    axes.set(xscale="log", xlabel="k, the number of neighbours")
    axes.set_ylabel(SCORE_NAMES[summary.objective])
    log_ticks(axes.xaxis)
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=2, handlelength=1, columnspacing=1)
    return figure


def _confusion(confusion: Confusion) -> Figure:
    shares = confusion.counts / np.maximum(confusion.supports, 1)[:, None]
    texts = [[f"{count:,}" if count else "" for count in row] for row in confusion.counts]
    figure, axes = heat_map(shares, texts, confusion.captions, BLUE)
    axes.set(xlabel="predicted", ylabel="actual")
    return figure


def _predicted(state: State) -> Figure:
    outcomes, listed = state.held_out.calibration.outcomes, listed_outcomes(state)
    # The worst come first, so that a sample must be told to have them.
    shown = outcomes.take(np.union1d(sample_rows(len(outcomes.truth), MOST_SCATTERED), listed))
    figure, axes = blank(MEDIUM, 3.6)
    ends, worst = [shown.truth.min(), shown.truth.max()], outcomes.take(listed)
    axes.plot(ends, ends, color=GREY, linestyle="--", linewidth=0.8)
    axes.plot(shown.truth, shown.predicted, "o", color=BLUE, markersize=3.5, alpha=0.4, mew=0)
    axes.plot(worst.truth, worst.predicted, "o", markersize=7, mfc="none", mec=ORANGE)
    are_years = NumberFormat.of(pl.Series(outcomes.truth)).is_year
    for axis in (axes.xaxis, axes.yaxis):
        number_ticks(axis, years=are_years)
    name_axis(axes.xaxis, f"actual {state.target.column}", most=40)
    axes.set_ylabel("predicted")
    axes.grid()
    return figure
