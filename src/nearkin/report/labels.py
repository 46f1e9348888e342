"""The text around a figure's axes: names that can be told apart, and ticks that never touch."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import count
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, Locator, LogLocator, MaxNLocator, NullLocator
from rich.cells import cell_len

from nearkin.number_format import NumberFormat
from nearkin.report.abbreviations import abbreviated

FONT_SIZE = 9
LINE_HEIGHT = 0.22
"""In inches, as are all lengths here."""

POINTS_PER_INCH = 72
_LEAST_GAP, _LINE_SPACING = 0.08, 1.6
# Enough for a narrow range far from 0, and too few to show the noise of adding up steps.
_TICK_DIGITS = 13
# A bin's cut points get a line of their own, since cut short they would mislead.
_BOUNDS = re.compile(r" (\((?:under |[-\d.]{1,16} to under )[-\d.]{1,16}\)|\([-\d.]+ and up\))$")


def short_names(names: Sequence[str], most: int) -> list[str]:
    """Users' text for a figure, where a pair of dollar signs would start a formula."""
    parts = [_BOUNDS.split(name) for name in names]
    short = abbreviated([name for name, *_ in parts], most)
    lines = ([name, *rest[:1]] for name, (_, *rest) in zip(short, parts, strict=True))
    return ["\n".join(each).replace("$", r"\$") for each in lines]


def row_height(names: Sequence[str]) -> float:
    return LINE_HEIGHT * (1.95 if any(map(_BOUNDS.search, names)) else 1.1)


@lru_cache(maxsize=4096)
def text_width(text: str) -> float:
    """Matplotlib's font is among the widest, but it lacks the scripts that are wider still."""

    def points(line: str) -> float:
        font = Text(size=FONT_SIZE).get_fontproperties()
        measured = text_to_path.get_text_width_height_descent(line, font, ismath=False)[0]
        return max(measured, FONT_SIZE * cell_len(line) / 2)

    return max(map(points, text.split("\n"))) / POINTS_PER_INCH


def name_ticks(axis: Axis, names: Sequence[str], most: int, **style: Any) -> None:
    axis.set_ticks(range(len(names)), short := short_names(names, most), **style)
    for text, name in zip(axis.get_ticklabels(), short, strict=True):
        if "\n" in name:
            text.set_linespacing(_LINE_SPACING)
    _keep_whole_names(axis.get_ticklabels(), names)


def name_rows(axes: Axes, names: Sequence[str], most: int) -> None:
    """Make the vertical axis a list that reads from the top."""
    name_ticks(axes.yaxis, names, most)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def name_axis(axis: Axis, name: str, most: int = 30) -> None:
    _keep_whole_names([axis.set_label_text(short_names([name], most)[0])], [name])


def add_legend(
    figure: Figure, handles: Sequence[Artist], names: Sequence[str], **style: Any
) -> None:
    # Named after it is made, since a legend may skip a label that starts with an underscore.
    texts = figure.legend(handles, ["-"] * len(names), **style).get_texts()
    for text, short in zip(texts, short_names(names, 24), strict=True):
        text.set_text(short.replace("\n", " "))
    _keep_whole_names(texts, names)


def _keep_whole_names(texts: Iterable[Text], names: Sequence[str]) -> None:
    """As each text's label, which `inline_svg` shows under the pointer."""
    for text, name in zip(texts, names, strict=True):
        if text.get_text().replace("\n", " ").replace(r"\$", "$") != name:
            text.set_label(name)


def number_ticks(axis: Axis, most: int = 5, *, whole: bool = False, years: bool = False) -> None:
    axis.set_major_locator(Spaced(MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole or years)))
    axis.set_major_formatter(FuncFormatter(partial(_tick, years)))


def log_ticks(axis: Axis, steps: Sequence[float] = (1, 2, 5)) -> None:
    """For an axis that has a log scale."""
    number_ticks(axis)
    axis.set_major_locator(Spaced(LogLocator(subs=steps, numticks=20)))
    axis.set_minor_locator(NullLocator())


def _tick(is_year: bool, value: float, _: int) -> str:
    return NumberFormat(is_year=is_year).rounded(value, _TICK_DIGITS)


class Spaced(Locator):
    """Another locator's ticks, or every second or third of them where their labels would touch.

    It is asked anew whenever the layout changes, so it also serves a figure that is resized.
    """

    def __init__(self, inner: Locator) -> None:
        self._inner = inner

    def set_axis(self, axis: Any) -> None:
        super().set_axis(axis)
        self._inner.set_axis(axis)

    def __call__(self) -> Sequence[float]:
        axis: Any = self.axis
        ticks, is_level = np.array(self._inner(), float), axis.axis_name == "x"
        scaled = axis.get_transform().transform
        low, high = scaled(axis.get_view_interval())
        shares = (scaled(ticks) - low) / (high - low)
        shown = np.abs(shares - 0.5) <= 0.5 + 1e-9
        length = axis.axes.bbox.size[0 if is_level else 1] / axis.get_figure().dpi
        ticks, places = ticks[shown], length * shares[shown]

        def fit(stride: int) -> bool:
            texts = axis.get_major_formatter().format_ticks(ticks[::stride])
            sizes = np.array([text_width(e) if is_level else LINE_HEIGHT / 2 for e in texts])
            gaps = np.abs(np.diff(places[::stride])) - (sizes[1:] + sizes[:-1]) / 2
            return bool(np.all(gaps >= _LEAST_GAP))

        return ticks[:: next(filter(fit, count(1)))].tolist() if len(ticks) else []
