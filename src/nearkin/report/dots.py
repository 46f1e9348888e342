"""The map as the page draws it: dots, their colours, a legend, and each dot's row."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from matplotlib.colors import to_hex

from nearkin.learn.arrays import Floats, Ints
from nearkin.model.targets import Target
from nearkin.report.abbreviations import abbreviated
from nearkin.report.drawing import AMOUNTS, FEW_CLASSES, class_colours
from nearkin.report.phrases import cell_writer, printable
from nearkin.report.rows import StoredRows
from nearkin.report.tsne import TsneMap
from nearkin.wording import NO_LABEL

_SIDE = 1000
_MOST_COLUMNS = 12
_CHARACTERS_PER_ROW, _FEWEST_CHARACTERS = 300, 60
_BANDS, _LONGEST_NAME = 8, 30


class Group(NamedTuple):
    """An entry of the legend. `centre` is where its dots are thickest, if they lie together."""

    name: str
    colour: str
    size: int
    centre: list[int] | None


@dataclass(frozen=True)
class Dots:
    """`dots` are (x, y, group). `rows` are (place, id, label, *cells of `columns`), in step.

    Where colours are too many to tell apart, the map also has each group's `names`.
    """

    groups: list[Group]
    names: list[str]
    dots: list[list[int]]
    columns: list[str]
    rows: list[list[Any]]

    @classmethod
    def of(cls, tsne: TsneMap, stored: StoredRows, groups: list[Group], members: Ints) -> Self:
        """`members` has each dot's place among the `groups`."""
        # Tables are often sorted by class, and the last class would cover the others.
        order = np.random.default_rng(0).permutation(len(members))
        dots = np.column_stack([_on_page(tsne.places), members])[order]
        rows, features = tsne.rows[order], stored.state.features
        columns = list(stored.state.summary.importance)[:_MOST_COLUMNS]
        most = max(_FEWEST_CHARACTERS, _CHARACTERS_PER_ROW // max(1, len(columns)))
        cells = (map(cell_writer(features[c], most), features[c].gather(rows)) for c in columns)
        lines = zip(rows.tolist(), stored.labels(rows), *cells, strict=True)
        shown = [[*stored.names[row], *rest] for row, *rest in lines]
        named = [each.name for each in groups if each.centre and len(groups) > FEW_CLASSES]
        names = abbreviated(named, _LONGEST_NAME)
        return cls(groups, names, dots.tolist(), list(map(printable, columns)), shown)


def _on_page(places: Floats) -> Ints:
    return np.rint(_SIDE * places).astype(np.int64)


def legend_names(target: Target) -> list[str]:
    """By code. Where a row may have several labels, the last is for a row with none."""
    return [*target.captions, NO_LABEL]


def colours_by_class(tsne: TsneMap, target: Target) -> dict[int, str]:
    """For the classes on the map, in their order. Of many, the largest get the clearest colours."""
    sizes = Counter(tsne.targets.tolist())
    codes = [code for code in (*target.order, len(target.labels)) if code in sizes]
    ranked = codes if len(codes) <= FEW_CLASSES else sorted(codes, key=lambda code: -sizes[code])
    colours = dict(zip(ranked, class_colours(len(codes)), strict=True))
    return {code: colours[code] for code in codes}


def class_legend(tsne: TsneMap, target: Target) -> tuple[list[Group], Ints]:
    names, colours = legend_names(target), colours_by_class(tsne, target)
    sizes, places = np.bincount(tsne.targets).tolist(), {c: n for n, c in enumerate(colours)}
    groups = [
        Group(printable(names[code]), colour, sizes[code], _on_page(tsne.centre(code)).tolist())
        for code, colour in colours.items()
    ]
    return groups, np.array([places[code] for code in tsne.targets])


def band_legend(tsne: TsneMap, target: Target) -> tuple[list[Group], Ints]:
    """Bands of about equal size, since a long tail would leave most dots one colour."""
    edges = np.quantile(tsne.targets, np.arange(1, _BANDS) / _BANDS, method="lower")
    _, members = np.unique(np.searchsorted(edges, tsne.targets), return_inverse=True)
    groups, write = [], cell_writer(pl.Series(tsne.targets))
    for band, shade in enumerate(np.linspace(0, 0.95, members.max() + 1)):
        values = tsne.targets[members == band]
        name = " to ".join(dict.fromkeys([write(values.min()), write(values.max())]))
        groups.append(Group(name, to_hex(AMOUNTS(shade)), len(values), None))
    return groups, members
