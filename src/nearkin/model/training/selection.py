"""`--select`: choosing among a table's columns, from the rows that a predictor is fitted on."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nearkin.encode.frame import FrameEncoder
from nearkin.encode.vectors import is_vector
from nearkin.learn.arrays import Floats, dense
from nearkin.learn.selection import CorrelationSelector, PValueSelector
from nearkin.learn.selection.forward import select_forward
from nearkin.model.dataset import LabelledDataset, only
from nearkin.model.options import FitOptions
from nearkin.model.summary import Decision

_MOST_ROWS = {"pvalue": 50_000, "correlation": 200_000, "forward": 3_000}
_MOST_LEVELS = 32


def select_columns(
    dataset: LabelledDataset, options: FitOptions
) -> tuple[LabelledDataset, tuple[Decision, ...]]:
    """The dataset without the columns that were not chosen. Texts and vectors always stay."""
    names = [name for name in dataset.other_columns if not is_vector(dataset.features[name])]
    if options.select == "none" or len(names) < 2 or len(np.unique(dataset.targets)) < 2:
        return dataset, ()
    sample = dataset.sample(_MOST_ROWS[options.select], options.seed)
    blocks = {name: _block(sample, name) for name in names}
    if options.select == "forward":
        decisions = tuple(_forward(blocks, sample, options))
        dropped = set(names) - {decision.column for decision in decisions}
    else:
        decide = _by_pvalue if options.select == "pvalue" else _by_correlation
        owners = [name for name, block in blocks.items() for _ in block.T]
        decisions = tuple(decide(np.hstack(list(blocks.values())), owners, sample))
        dropped = {decision.column for decision in decisions if not decision.kept}
    kept = (name for name in dataset.features.columns if name not in dropped)
    return replace(dataset, features=only(dataset.features, kept)), decisions


def _block(dataset: LabelledDataset, name: str) -> Floats:
    _, block = FrameEncoder.fit_transform(dataset.features[name].to_frame())
    commonest = np.argsort(-abs(block).sum(axis=0), kind="stable")[:_MOST_LEVELS]
    return dense(block[:, np.sort(commonest)])


def _by_pvalue(matrix: Floats, owners: list[str], dataset: LabelledDataset) -> Iterator[Decision]:
    assert dataset.task.significance_test is not None
    selector = PValueSelector(test=dataset.task.significance_test, groups=owners)
    selector.fit(matrix, dataset.targets)
    for name, p_value in selector.dropped_:
        yield Decision(str(name), False, "p-value", float(p_value))


def _by_correlation(
    matrix: Floats, owners: list[str], dataset: LabelledDataset
) -> Iterator[Decision]:
    amounts = dataset.amounts
    selector = CorrelationSelector(
        target="classes" if amounts is None else "numbers", groups=owners
    )
    selector.fit(matrix, dataset.targets if amounts is None else amounts)
    kept = {owners[column] for column in selector.get_support(indices=True)}
    for name, strength in selector.correlations_.items():
        yield Decision(str(name), name in kept, "correlation", float(strength))


def _forward(
    blocks: dict[str, Floats], dataset: LabelledDataset, options: FitOptions
) -> Iterator[Decision]:
    name = dataset.task.selection_objective or options.objective_for(dataset.task)
    score, columns = dataset.task.score(name), list(blocks)
    # A column or two tie most of the rows, and fair ties would count them all. The sample is in
    # random order, so the first k of a tie are a fair draw from it.
    cv = dataset.inner_cv(replace(options, ties="first"))
    for step in select_forward(list(blocks.values()), cv, score):
        value = step.gain if score.higher_is_better else -step.gain
        yield Decision(columns[step.chosen[-1]], True, name, value)
