"""Figures of the data."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from nearkin.report.columns import Correlations, DataFacts, Means
from nearkin.report.distributions import Histogram, Levels
from nearkin.report.drawing import (
    BLUE,
    INK,
    MEDIUM,
    RED,
    SMALL,
    bars,
    blank,
    blank_histogram,
    heat_map,
)
from nearkin.report.labels import Spaced, name_axis, name_rows, number_ticks, row_height

# Two standard errors each way hold the true mean about 95 times in 100.
_ERRORS_EACH_WAY = 2


def data_figures(facts: DataFacts) -> Iterator[tuple[str, Figure]]:
    if (target := facts.target) and target.spread:
        yield "target", spread_figure(target.spread, SMALL if facts.correlations else MEDIUM)
    if facts.unbinned and facts.unbinned.spread:
        yield "target before binning", spread_figure(facts.unbinned.spread, SMALL)
    for column in facts.columns:
        if column.spread:
            yield f"distribution: {column.name}", spread_figure(column.spread, SMALL)
    if facts.correlations:
        yield "correlations", _correlations(facts.correlations)
    years = {column.name for column in (target, *facts.columns) if column and column.are_years}
    for means in facts.means:
        yield f"means: {means.name}", _means(means, target.name if target else "", years)


def spread_figure(spread: Levels | Histogram, width: float) -> Figure:
    if isinstance(spread, Levels):
        counts = list(spread.counts.values())
        return bars(counts, list(spread.counts), [f"{count:,}" for count in counts], width)
    figure, axes = blank_histogram(width, 0.45 * width)
    axes.stairs(spread.counts, spread.edges, fill=True, color=BLUE)
    for cut in spread.cuts:
        axes.axvline(cut, color=INK, linestyle="--", linewidth=1)
    if spread.edges.dtype.kind == "M":
        axes.set_xlim(spread.edges[0], spread.edges[-1])
        axes.xaxis.set_major_locator(Spaced(dates := AutoDateLocator(minticks=2, maxticks=6)))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(dates))
    else:
        whole = bool(np.all(spread.edges % 1 == 0.5))
        number_ticks(axes.xaxis, 8 if spread.cuts else 5, whole=whole, years=spread.are_years)
    return figure


def _correlations(found: Correlations) -> Figure:
    texts = [[_coefficient(r) for r in row] for row in found.matrix]
    return heat_map(found.matrix, texts, found.names, RED)[0]


def _coefficient(r: float) -> str:
    """Without its leading zero, so that a cell can be narrow."""
    return "" if np.isnan(r) else f"{r:z.2f}".replace("0.", ".").replace("1.00", "1")


def _means(found: Means, target: str, years: set[str]) -> Figure:
    reach = _ERRORS_EACH_WAY * found.errors
    if found.places.dtype.kind == "f":
        figure, axes = blank(SMALL, 2.0)
        axes.errorbar(found.places, found.means, reach, fmt="o-", color=BLUE, ms=4, elinewidth=1)
        number_ticks(axes.xaxis, 7, whole=np.ptp(found.places) > 0.99, years=target in years)
        name_axis(axes.xaxis, target)
        of_means: Axis = axes.yaxis
    else:
        names = found.places.tolist()
        figure, axes = blank(SMALL, 0.65 + row_height(names) * len(names))
        axes.errorbar(found.means, range(len(reach)), xerr=reach, fmt="o", color=BLUE, ms=4)
        name_rows(axes, names, most=22)
        of_means = axes.xaxis
    number_ticks(of_means, years=found.name in years)
    of_means.set_label_text("mean")
    axes.grid(axis="y")
    return figure
