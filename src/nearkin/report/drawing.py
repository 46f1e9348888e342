"""The house style of the figures, and the way from a figure to inline SVG."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import colormaps, style
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import hsv_to_rgb, to_hex
from matplotlib.figure import Figure

from nearkin.report.phrases import shortened

INK, GREY, RULE, BLUE = "#1d2733", "#5b6675", "#e3e7ec", "#2f6db5"
AMOUNTS = colormaps["viridis"]
# In inches. Both fit a phone with their text still legible; the page sets them side by side.
SMALL, MEDIUM = 3.2, 4.3
LINE_HEIGHT = 0.22

_FIRST_COLOURS = (
    *(BLUE, "#ee8420", "#c4123f", "#1fa855", "#8659c2", "#8a5a3c", "#e673b8", "#17b1c7"),
    *("#b0b020", "#4a5361", "#8fbcee", "#f3c13a", "#86d07c", "#f79d8c", "#c3a6ea", "#5e1230"),
    *("#0d5c56", "#1c2a86", "#c9a98a", "#c21fb4"),
)
_STYLE = {
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": GREY,
    "axes.edgecolor": "#b8c0ca",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 7),
    "grid.color": RULE,
    "xtick.color": "#b8c0ca",
    "ytick.color": "#b8c0ca",
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    # Text stays text, so that the browser's fonts draw every script and a reader can search it.
    "svg.fonttype": "none",
}
_PIXELS_PER_INCH = 96
# A bin's cut points get a line of their own, since cut short they would mislead.
_BOUNDS = re.compile(r" \(((?:under |[-\d.]{1,16} to under )[-\d.]{1,16}|[-\d.]{1,16} and up)\)$")


@contextmanager
def house_style(**more: Any) -> Iterator[None]:
    """Our settings in place of the user's, who gets theirs back afterwards."""
    with style.context(["default", _STYLE, more]), warnings.catch_warnings():
        # Matplotlib's font only measures the text.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def blank(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.add_subplot()


def label(text: str, most: int = 24) -> str:
    """Users' text for a figure, where a pair of dollar signs would start a formula."""
    name, *bounds = _BOUNDS.split(text) if len(text) > most else [text]
    return "\n".join([shortened(name, most), *bounds[:1]]).replace("$", r"\$")


def name_rows(axes: Axes, names: Sequence[str], most: int = 24) -> None:
    """Make the vertical axis a list that reads from the top."""
    axes.set_yticks(range(len(names)), [label(name, most) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def bars(sizes: Sequence[float], names: list[str], texts: list[str], width: float) -> Figure:
    lines = 1.6 if any(map(_BOUNDS.search, names)) else 1.1
    figure, axes = blank(width, 0.15 + lines * LINE_HEIGHT * len(names))
    axes.bar_label(axes.barh(range(len(names)), sizes, 0.72, color=BLUE), texts, padding=3)
    name_rows(axes, names, most=int(6 * width))
    axes.set(xticks=[], xlim=(0, 1.3 * max(sizes) or 1))
    axes.spines["bottom"].set_visible(False)
    return figure


def heat_map(
    shades: np.ndarray, texts: list[list[str]], names: list[str], colours: str, lowest: float
) -> tuple[Figure, Axes]:
    """A square table of `texts`, on `shades` that run from `lowest` to 1."""
    longest = max(len(text) for row in texts for text in row)
    side = max(0.25, 0.075 * longest + 0.08, 2.2 / len(names)) * len(names)
    longest_name = max(len(line) for name in names for line in label(name).split("\n"))
    margin = 0.4 + 0.075 * longest_name
    figure, axes = blank(side + margin + 0.2, 0.8 * side + 0.7 * margin + 0.3)
    edges = np.arange(len(names) + 1) - 0.5
    axes.pcolormesh(edges, edges, shades, cmap=colours, vmin=lowest, vmax=1, ec="white", lw=0.5)
    for (row, column), shade in np.ndenumerate(shades):
        if text := texts[row][column]:
            colour = "white" if abs(shade) > 0.6 else INK
            axes.text(column, row, text, ha="center", va="center", color=colour, in_layout=False)
    name_rows(axes, names)
    fits = 0.08 * longest_name < side / len(names)
    slant: dict[str, Any] = {"rotation": 45, "rotation_mode": "anchor", "ha": "right"}
    axes.set_xticks(range(len(names)), map(label, names), **({} if fits else slant))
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


def inline_svg(figure: Figure, name: str) -> Markup:
    """The figure as an element, which tells the page's style sheet its natural width."""
    for backdrop in (figure.patch, *(axes.patch for axes in figure.axes)):
        backdrop.set_visible(False)
    drawn = io.StringIO()
    # The salt keeps one figure's ids from another's, and the same from run to run.
    with house_style(**{"svg.hashsalt": name}):
        # `savefig` would draw everything twice, the first time only for the layout.
        FigureCanvasSVG(figure).print_svg(drawn)
    source = drawn.getvalue()
    box = re.findall(r'viewBox="([^"]+)"', source)[0]
    body = re.sub(r'<g id="[^"]+"', "<g", source.partition("</metadata>")[2])
    opening = Markup('<svg role="img" aria-label="{}" viewBox="{}" style="--width: {:.0f}px">')
    width = figure.get_figwidth() * _PIXELS_PER_INCH
    # Matplotlib has escaped the text in the body.
    return opening.format(shortened(name, 80), box, width) + Markup(re.sub(r"\n\s*", " ", body))
