"""The map as the page draws it: dots, their colours, a legend, and each dot's row."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.colors import to_hex

from nearkin.learn.arrays import Ints
from nearkin.model.state import State
from nearkin.model.targets import Target
from nearkin.report.drawing import AMOUNTS, class_colours
from nearkin.report.phrases import cell
from nearkin.report.tsne import TsneMap

_SIDE = 1000
_MOST_COLUMNS = 12
_CHARACTERS_PER_ROW, _FEWEST_CHARACTERS = 300, 60
_BANDS = 8


class Group(NamedTuple):
    """An entry of the legend. A class has a `centre`, in percent, at which the map names it."""

    name: str
    colour: str
    size: int
    centre: list[float] | None


@dataclass(frozen=True)
class Dots:
    """`dots` are (x, y, group). `rows` are (id, label, *cells of `columns`), in the same order."""

    groups: list[Group]
    dots: list[list[int]]
    columns: list[str]
    rows: list[list[Any]]

    @classmethod
    def of(cls, tsne: TsneMap, state: State, groups: list[Group], members: Ints) -> Self:
        """`members` has each dot's place among the `groups`."""
        labels = map(cell, state.target.named(state.predictor.voters.targets[tsne.rows]))
        columns = list(state.summary.importance)[:_MOST_COLUMNS]
        most = max(_FEWEST_CHARACTERS, _CHARACTERS_PER_ROW // max(1, len(columns)))
        cells = ([cell(v, most) for v in state.features[c].gather(tsne.rows)] for c in columns)
        rows = list(zip(map(cell, state.ids.gather(tsne.rows)), labels, *cells, strict=True))
        dots = np.column_stack([np.rint(_SIDE * tsne.places).astype(int), members])
        # Tables are often sorted by class, and the last class would cover the others.
        order = np.random.default_rng(0).permutation(len(dots))
        heads = [cell(name) for name in columns]
        return cls(groups, dots[order].tolist(), heads, [list(rows[place]) for place in order])


def legend_names(target: Target) -> list[str]:
    """By code. Where a row may have several labels, the last is for a row with none."""
    return [*target.captions, "(no label)"]


def class_legend(tsne: TsneMap, target: Target) -> tuple[list[Group], Ints]:
    names, ranked = legend_names(target), tsne.classes(target).tolist()
    colours, sizes = class_colours(len(ranked)), np.bincount(tsne.targets).tolist()
    groups = {
        code: Group(
            cell(names[code]), colour, sizes[code], (100 * tsne.centre(code)).round(1).tolist()
        )
        for code, colour in zip(ranked, colours, strict=True)
    }
    places = {code: n for n, code in enumerate(ranked if target.is_ordered else sorted(ranked))}
    return [groups[code] for code in places], np.array([places[code] for code in tsne.targets])


def band_legend(tsne: TsneMap, target: Target) -> tuple[list[Group], Ints]:
    """Bands of about equal size, since a long tail would leave most dots one colour."""
    edges = np.quantile(tsne.targets, np.arange(1, _BANDS) / _BANDS, method="lower")
    _, members = np.unique(np.searchsorted(edges, tsne.targets), return_inverse=True)
    groups = []
    for band, shade in enumerate(np.linspace(0, 0.95, members.max() + 1)):
        values = tsne.targets[members == band]
        name = " to ".join(dict.fromkeys([cell(values.min()), cell(values.max())]))
        groups.append(Group(name, to_hex(AMOUNTS(shade)), len(values), None))
    return groups, members
