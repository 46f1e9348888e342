"""Figures of the model."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from nearkin.learn.outcomes import Outcomes
from nearkin.model.state import State
from nearkin.model.summary import Summary
from nearkin.model.targets import Target
from nearkin.report.columns import sample_rows
from nearkin.report.dots import legend_names
from nearkin.report.drawing import (
    AMOUNTS,
    BLUE,
    GREY,
    INK,
    MEDIUM,
    bars,
    blank,
    class_colours,
    heat_map,
    label,
)
from nearkin.report.mistakes import Confusion
from nearkin.report.tsne import TsneMap
from nearkin.wording import SCORE_NAMES

Plot = tuple[str, Figure]

MOST_SCATTERED = 2_000
MOST_IMPORTANT = 15
_LEGEND_ROWS = 38
_ROWS_PER_BIN, _MOST_BINS = 50, 10
_ROUND_KS = (1, 2, 5, 10, 20, 50, 100, 200, 500)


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
    yield from calibration_plots(state)


def calibration_plots(state: State) -> Iterator[Plot]:
    # An edit drops the outcomes of the rows that it touches, and may leave none.
    if len(state.held_out.rows):
        yield "calibration", _calibration(state.held_out.calibration.outcomes)


def number_plots(state: State) -> Iterator[Plot]:
    if len((outcomes := state.held_out.calibration.outcomes).truth):
        yield "predicted against actual", _predicted(outcomes, state.target.column)


def class_map(tsne: TsneMap, target: Target) -> Figure:
    """The map as a still picture. The report draws its own, which is interactive."""
    codes, names = tsne.classes(target), legend_names(target)
    n_columns = -(-len(codes) // _LEGEND_ROWS)
    figure, axes = blank(7 + 2 * n_columns, 7)
    for code, colour in zip(codes, class_colours(len(codes)), strict=True):
        axes.plot(*tsne.places[tsne.targets == code].T, "o", color=colour, markersize=3, mew=0)
    # Named after it is made, since a legend may skip a label that starts with an underscore.
    style: dict[str, Any] = {"ncols": n_columns, "markerscale": 2, "labelspacing": 0.3}
    legend = figure.legend(axes.lines, ["-"] * len(codes), loc="outside right upper", **style)
    for entry, code in zip(legend.get_texts(), codes, strict=True):
        entry.set_text(label(names[code]))
    axes.set(aspect="equal")
    axes.set_axis_off()
    return figure


def number_map(tsne: TsneMap, target: Target) -> Figure:
    (x, y), (figure, axes) = tsne.places.T, blank(8, 7)
    dots = axes.scatter(x, y, s=8, c=tsne.targets, cmap=AMOUNTS, linewidths=0)
    figure.colorbar(dots, label=label(target.column), shrink=0.6)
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
    ticks = [k for k in _ROUND_KS if k <= max(curve.ks[-1] for curve in curves)]
    axes.set(xscale="log", xlabel="k, the number of neighbours")
    axes.set(ylabel=SCORE_NAMES[summary.objective], xticks=ticks, xticklabels=ticks)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=2, handlelength=1, columnspacing=1)
    return figure


def _confusion(confusion: Confusion) -> Figure:
    shares = confusion.counts / np.maximum(confusion.supports, 1)[:, None]
    texts = [[f"{count:,}" if count else "" for count in row] for row in confusion.counts]
    figure, axes = heat_map(shares, texts, confusion.captions, "Blues", lowest=0)
    axes.set(xlabel="predicted", ylabel="actual")
    return figure


def _calibration(outcomes: Outcomes) -> Figure:
    n_bins = int(np.clip(len(outcomes.truth) // _ROWS_PER_BIN, 1, _MOST_BINS))
    bins = np.array_split(np.argsort(outcomes.confidence, kind="stable"), n_bins)
    curve = (
        [each[rows].mean() for rows in bins] for each in (outcomes.confidence, outcomes.hit_rates)
    )
    figure, axes = blank(MEDIUM, 3.0)
    axes.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=0.8)
    axes.plot(*curve, "o-", color=BLUE, markersize=4, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="confidence")
    axes.set_ylabel("how often it was right")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    return figure


def _predicted(outcomes: Outcomes, target: str) -> Figure:
    shown = outcomes.take(sample_rows(len(outcomes.truth), MOST_SCATTERED))
    figure, axes = blank(MEDIUM, 3.6)
    ends = [shown.truth.min(), shown.truth.max()]
    axes.plot(ends, ends, color=GREY, linestyle="--", linewidth=0.8)
    axes.plot(shown.truth, shown.predicted, "o", color=BLUE, markersize=3.5, alpha=0.4, mew=0)
    axes.set(xlabel=f"actual {label(target)}", ylabel="predicted")
    axes.locator_params(nbins=5)
    axes.grid()
    return figure
