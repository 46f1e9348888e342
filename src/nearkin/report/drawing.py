"""The house style of the figures, and the kinds of figure that several pages have."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib import colormaps, style
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb, to_hex, to_rgba_array
from matplotlib.figure import Figure

from nearkin.report.labels import (
    FONT_SIZE,
    name_rows,
    name_ticks,
    number_ticks,
    row_height,
    short_names,
    text_width,
)

INK, GREY, AXIS, RULE, CARD = "#1d2733", "#5b6675", "#b8c0ca", "#e3e7ec", "#fefefe"
BLUE, ORANGE, RED = "#2f6db5", "#ee8420", "#c4123f"
THEMED = {INK: "ink", GREY: "grey", AXIS: "axis", RULE: "rule", CARD: "card"}
THEMED |= {BLUE: "blue", RED: "red"}
"""The colours that a page's dark theme replaces, with their variables in its style sheet."""
AMOUNTS = colormaps["viridis"]
# In inches. Both fit a phone with their text still legible; the page sets them side by side.
SMALL, MEDIUM = 3.2, 4.3
FEW_CLASSES = 6
"""So many can be told apart by their colours alone."""

_FIRST_COLOURS = (
    *(BLUE, ORANGE, RED, "#1fa855", "#8659c2", "#a8724c", "#e673b8", "#17b1c7"),
    *("#b0b020", "#4a5361", "#8fbcee", "#f3c13a", "#86d07c", "#f79d8c", "#c3a6ea", "#5e1230"),
    *("#0d5c56", "#1c2a86", "#c9a98a", "#c21fb4"),
)
_STYLE = {
    "font.size": FONT_SIZE,
    "text.color": INK,
    "axes.labelcolor": GREY,
    "axes.edgecolor": AXIS,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "xtick.color": AXIS,
    "ytick.color": AXIS,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    # Or else the first label of one axis could touch the first of the other.
    "xtick.major.pad": 5,
    "legend.frameon": False,
    # Text stays text, so that the browser's fonts draw every script and a reader can search it.
    "svg.fonttype": "none",
}
_LONGEST_HEAT_NAME, _WIDEST_LEVEL_NAMES = 34, 3.4
# A cell's colour is never so deep that its text cannot be read, in either theme.
_OPACITIES = 0.04, 0.6


@contextmanager
def house_style(**more: Any) -> Iterator[None]:
    """Our settings in place of the user's, who gets theirs back afterwards."""
    with style.context(["default", _STYLE, more]), warnings.catch_warnings():
        # Matplotlib's font only measures the text.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def blank(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    axes = figure.add_subplot()
    number_ticks(axes.xaxis)
    number_ticks(axes.yaxis)
    return figure, axes


def bars(sizes: Sequence[float], names: list[str], texts: list[str], width: float) -> Figure:
    figure, axes = blank(width, 0.15 + row_height(names) * len(names))
    axes.bar_label(axes.barh(range(len(names)), sizes, 0.72, color=BLUE), texts, padding=3)
    name_rows(axes, names, most=int(7 * width))
    axes.set(xticks=[], xlim=(0, 1.3 * max(sizes) or 1))
    axes.spines["bottom"].set_visible(False)
    return figure


def blank_histogram(width: float, height: float) -> tuple[Figure, Axes]:
    figure, axes = blank(width, height)
    number_ticks(axes.yaxis, 3, whole=True)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="y")
    return figure, axes


def heat_map(
    shades: np.ndarray, texts: list[list[str]], names: list[str], colour: str
) -> tuple[Figure, Axes]:
    """A square table of `texts`, on `shades` of the colour from 0 to 1, and of blue down to -1.

    The shades are transparent, and so suit a dark page too.
    """
    name_width = max(map(text_width, short_names(names, _LONGEST_HEAT_NAME)))
    text_widths = (text_width(text) + 0.08 for row in texts for text in row)
    width = max(row_height(names), 2.2 / len(names), *text_widths)
    height = max(row_height(names), 0.8 * width)
    if is_level := len(names) * (name_width + 0.1) <= max(_WIDEST_LEVEL_NAMES, len(names) * width):
        width = max(width, name_width + 0.1)
    below = row_height(names) if is_level else name_width
    figure, axes = blank(len(names) * width + name_width + 0.5, len(names) * height + below + 0.45)

    edges, shades = np.arange(len(names) + 1) - 0.5, np.nan_to_num(shades)
    colours = to_rgba_array([colour, BLUE])[(shades < 0).astype(int)]
    colours[..., 3] = np.interp(np.abs(shades), (0, 1), _OPACITIES)
    axes.pcolormesh(edges, edges, colours, ec=CARD, lw=0.5)
    for row, column in np.ndindex(shades.shape):
        if text := texts[row][column]:
            axes.text(column, row, text, ha="center", va="center", in_layout=False)
    name_rows(axes, names, _LONGEST_HEAT_NAME)
    upright = {"rotation": 90, "rotation_mode": "anchor", "ha": "right", "va": "center"}
    name_ticks(axes.xaxis, names, _LONGEST_HEAT_NAME, **({} if is_level else upright))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure, axes


def class_colours(n_classes: int) -> list[str]:
    """Twenty picked to differ, then hues a golden angle apart in three depths."""
    further = (
        to_hex(tuple(hsv_to_rgb((0.618034 * n % 1, (0.85, 0.5, 0.9)[n % 3], 0.9 - n % 3 * 0.16))))
        for n in range(n_classes - len(_FIRST_COLOURS))
    )
    return [*_FIRST_COLOURS[:n_classes], *further]
