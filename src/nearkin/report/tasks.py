"""The parts of the report that depend on what is predicted."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from nearkin.learn.arrays import Ints
from nearkin.model.state import State
from nearkin.model.targets import Target
from nearkin.report.columns import MOST_CLASSES_DRAWN, ColumnFacts, DataFacts, Grouping
from nearkin.report.decision_plots import decision_plots
from nearkin.report.distributions import Levels
from nearkin.report.dots import Group, band_legend, class_legend, legend_names
from nearkin.report.model_plots import (
    Plot,
    class_map,
    class_plots,
    number_map,
    number_plots,
)
from nearkin.report.tsne import TsneMap


class TaskParts(NamedTuple):
    data: Callable[[State], DataFacts]
    plots: Callable[[State], Iterable[Plot]]
    legend: Callable[[TsneMap, Target], tuple[list[Group], Ints]]
    still_map: Callable[[TsneMap, Target], Figure]


def _class_data(state: State) -> DataFacts:
    target, codes = state.target, state.predictor.voters.targets
    grouping = Grouping(
        "class", np.argsort(target.order)[codes], [target.captions[c] for c in target.order]
    )
    return DataFacts.of_model(state, _class_sizes(state), grouping)


def _label_data(state: State) -> DataFacts:
    target, voters = state.target, state.predictor.voters
    grouping = Grouping("rarest label", voters.task.strata(voters.targets, 0), legend_names(target))
    return DataFacts.of_model(state, _class_sizes(state), grouping)


def _class_sizes(state: State) -> ColumnFacts:
    target, voters = state.target, state.predictor.voters
    sizes, captions = voters.task.sizes(voters.targets), target.captions
    counts = {captions[code]: int(sizes[code]) for code in target.order if sizes[code]}
    levels = Levels.commonest(counts, MOST_CLASSES_DRAWN)
    return ColumnFacts(target.column, "category", len(voters), 0, len(target.labels), levels)


def _number_data(state: State) -> DataFacts:
    target, values = state.target, state.predictor.voters.targets
    _, codes = np.unique(target.task.strata(values, 10), return_inverse=True)
    tenths = Grouping("tenth", codes, np.bincount(codes, values) / np.bincount(codes))
    facts = ColumnFacts.of(target.named(values).alias(target.column), "number")
    return DataFacts.of_model(state, facts, tenths)


PARTS = {
    "classify": TaskParts(_class_data, class_plots, class_legend, class_map),
    "multi_label": TaskParts(_label_data, decision_plots, class_legend, class_map),
    "regress": TaskParts(_number_data, number_plots, band_legend, number_map),
}
