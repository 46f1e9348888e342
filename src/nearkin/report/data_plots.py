"""Figures of the data."""

from collections.abc import Iterator

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nearkin.report.columns import Correlations, DataFacts, Means
from nearkin.report.distributions import Histogram, Levels
from nearkin.report.drawing import (
    BLUE,
    LINE_HEIGHT,
    MEDIUM,
    SMALL,
    bars,
    blank,
    heat_map,
    label,
    name_rows,
)

# Two standard errors each way hold the true mean about 95 times in 100.
_ERRORS_EACH_WAY = 2


def data_figures(facts: DataFacts) -> Iterator[tuple[str, Figure]]:
    if (target := facts.target) and target.spread:
        yield "target", _distribution(target.spread, SMALL if facts.correlations else MEDIUM)
    if facts.unbinned:
        yield "target before binning", _distribution(facts.unbinned, SMALL)
    for column in facts.columns:
        if column.spread:
            yield f"distribution: {column.name}", _distribution(column.spread, SMALL)
    if facts.correlations:
        yield "correlations", _correlations(facts.correlations)
    for means in facts.means:
        yield f"means: {means.name}", _means(means, target.name if target else "")


def _distribution(spread: Levels | Histogram, width: float) -> Figure:
    if isinstance(spread, Levels):
        counts = list(spread.counts.values())
        return bars(counts, list(spread.counts), [f"{count:,}" for count in counts], width)
    figure, axes = blank(width, 0.45 * width)
    axes.stairs(spread.counts, spread.edges, fill=True, color=BLUE)
    axes.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="y")
    if spread.edges.dtype.kind == "M":
        axes.set_xlim(spread.edges[0], spread.edges[-1])
        axes.xaxis.set_major_locator(dates := AutoDateLocator(minticks=2, maxticks=6))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(dates))
    else:
        axes.locator_params(axis="x", nbins=4)
    return figure


def _correlations(found: Correlations) -> Figure:
    texts = [[_coefficient(r) for r in row] for row in found.matrix]
    return heat_map(found.matrix, texts, found.names, "RdBu_r", lowest=-1)[0]


def _coefficient(r: float) -> str:
    """Without its leading zero, so that a cell can be narrow."""
    return "" if np.isnan(r) else f"{r:z.2f}".replace("0.", ".").replace("1.00", "1")


def _means(found: Means, target: str) -> Figure:
    reach = _ERRORS_EACH_WAY * found.errors
    if found.places.dtype.kind == "f":
        figure, axes = blank(SMALL, 2.0)
        axes.errorbar(found.places, found.means, reach, fmt="o-", color=BLUE, ms=4, elinewidth=1)
        axes.set(xlabel=label(target), ylabel="mean")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=np.ptp(found.places) > 0.99))
    else:
        figure, axes = blank(SMALL, 0.65 + LINE_HEIGHT * len(found.places))
        axes.errorbar(found.means, range(len(reach)), xerr=reach, fmt="o", color=BLUE, ms=4)
        name_rows(axes, found.places.tolist(), most=22)
        axes.set_xlabel("mean")
        axes.locator_params(axis="x", nbins=3)
    axes.grid(axis="y")
    return figure
