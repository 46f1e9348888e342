"""Figures of a classifier's probabilities: how well they rank, and how far to trust them."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from nearkin.learn.arrays import Floats
from nearkin.model.state import State
from nearkin.report.drawing import BLUE, GREY, SMALL, blank, class_colours
from nearkin.report.labels import LINE_HEIGHT, add_legend
from nearkin.report.thresholds import Curve, curves_of, positive_of_two

_BINS, _FEWEST_ROWS_IN_BIN = 10, 20


def decision_plots(state: State) -> Iterator[tuple[str, Figure]]:
    if curves := curves_of(state):
        yield "ROC curve", _roc(curves)
        yield "precision against recall", _precision_recall(curves)
    # An edit drops the outcomes of the rows that it touches, and may leave none.
    if len(state.held_out.rows):
        yield "calibration", _calibration(state)


def _roc(curves: list[Curve]) -> Figure:
    lines = [(np.append(each.false_alarms, 0), np.append(each.recall, 0)) for each in curves]
    figure, axes = _curves(curves, lines, "false positive rate", "recall")
    _diagonal(axes)
    return figure


def _precision_recall(curves: list[Curve]) -> Figure:
    lines = [(each.recall, each.precision) for each in curves]
    figure, axes = _curves(curves, lines, "recall", "precision")
    if len(curves) == 1:
        axes.axhline(curves[0].precision[0], color=GREY, linestyle="--", linewidth=0.8)
    return figure


def _curves(
    curves: list[Curve], lines: list[tuple[Floats, Floats]], x: str, y: str
) -> tuple[Figure, Axes]:
    names = [each.name for each in curves]
    figure, axes = _rates(x, y, room_below=0.1 + LINE_HEIGHT * len(names))
    for line, colour in zip(lines, class_colours(len(lines)), strict=True):
        axes.plot(*line, color=colour, clip_on=False)
    add_legend(figure, axes.lines, names, loc="outside lower center", handlelength=1)
    return figure, axes


def _calibration(state: State) -> Figure:
    outcomes = state.held_out.calibration.outcomes
    said, happened = outcomes.confidence, outcomes.hit_rates
    figure, axes = _rates("confidence", "how often it was right")
    if (positive := positive_of_two(state)) is not None:
        said = np.where(outcomes.predicted == positive, said, 1 - said)
        happened = 1.0 * (outcomes.truth == positive)
        axes.set(xlabel="probability given", ylabel="how often it was so")
    _diagonal(axes)
    points = calibration_points(said, happened)
    axes.plot(*points, "o-", color=BLUE, markersize=4, clip_on=False)
    return figure


def calibration_points(said: Floats, happened: Floats) -> tuple[list[float], list[float]]:
    """The means of both, by tenths of what was said. A tenth with few rows joins the next."""
    order = np.argsort(said, kind="stable")
    ends = [0]
    for end in said[order].searchsorted(np.arange(1, _BINS) / _BINS).tolist():
        if min(end - ends[-1], len(said) - end) >= _FEWEST_ROWS_IN_BIN:
            ends.append(end)
    bins = [order[start:end] for start, end in pairwise([*ends, len(said)])]
    return [said[rows].mean() for rows in bins], [happened[rows].mean() for rows in bins]


def _rates(x: str, y: str, room_below: float = 0) -> tuple[Figure, Axes]:
    figure, axes = blank(SMALL, 2.8 + room_below)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel=x, ylabel=y)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid()
    return figure, axes


def _diagonal(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.8, zorder=1)
