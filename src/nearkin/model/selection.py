"""`--select`: choosing among a table's columns, from the rows that a predictor is fitted on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nearkin.encode.frame import FrameEncoder
from nearkin.learn.arrays import Floats, dense
from nearkin.learn.scores import SCORES
from nearkin.learn.selection import CorrelationSelector, PValueSelector
from nearkin.learn.selection.forward import select_forward
from nearkin.model.examples import Examples, only
from nearkin.model.options import Choices

_MOST_ROWS = {"pvalue": 50_000, "correlation": 200_000, "forward": 3_000}
_MOST_LEVELS = 32


@dataclass(frozen=True)
class Decision:
    """A column's fate, and the figure that decided it: a p-value, a correlation or a score."""

    column: str
    kept: bool
    measure: str
    value: float


def select_columns(examples: Examples, choices: Choices) -> tuple[Examples, tuple[Decision, ...]]:
    """The examples without the columns that were not chosen. Text columns always stay."""
    names = [name for name in examples.features.columns if name not in examples.texts]
    if choices.select == "none" or len(names) < 2 or len(np.unique(examples.targets)) < 2:
        return examples, ()
    sample = examples.sample(_MOST_ROWS[choices.select], choices.seed)
    blocks = {name: _block(sample, name) for name in names}
    if choices.select == "forward":
        decisions = tuple(_forward(blocks, sample, choices))
        dropped = set(names) - {decision.column for decision in decisions}
    else:
        decide = _by_pvalue if choices.select == "pvalue" else _by_correlation
        owners = [name for name, block in blocks.items() for _ in block.T]
        decisions = tuple(decide(np.hstack(list(blocks.values())), owners, sample))
        dropped = {decision.column for decision in decisions if not decision.kept}
    kept = (name for name in examples.features.columns if name not in dropped)
    return replace(examples, features=only(examples.features, kept)), decisions


def _block(examples: Examples, name: str) -> Floats:
    _, block = FrameEncoder.fit_transform(examples.features[name].to_frame())
    commonest = np.argsort(-abs(block).sum(axis=0), kind="stable")[:_MOST_LEVELS]
    return dense(block[:, np.sort(commonest)])


def _by_pvalue(matrix: Floats, owners: list[str], examples: Examples) -> Iterator[Decision]:
    selector = PValueSelector(
        test="likelihood_ratio" if examples.n_classes else "ols", groups=owners
    )
    selector.fit(matrix, examples.targets)
    for name, p_value in selector.dropped_:
        yield Decision(str(name), False, "p-value", float(p_value))


def _by_correlation(matrix: Floats, owners: list[str], examples: Examples) -> Iterator[Decision]:
    if examples.amounts is None:
        selector = CorrelationSelector(target="classes", groups=owners).fit(
            matrix, examples.targets
        )
    else:
        selector = CorrelationSelector(target="numbers", groups=owners).fit(
            matrix, examples.amounts
        )
    kept = {owners[column] for column in selector.get_support(indices=True)}
    for name, strength in selector.correlations_.items():
        yield Decision(str(name), name in kept, "correlation", float(strength))


def _forward(blocks: dict[str, Floats], examples: Examples, choices: Choices) -> Iterator[Decision]:
    # Accuracy stays at the baseline's until several columns are in. Log loss moves with the first.
    name = "log_loss" if examples.n_classes else choices.objective_for(classes=False)
    score, columns = SCORES[name], list(blocks)
    # A column or two tie most of the rows, and fair ties would count them all. The sample is in
    # random order, so the first k of a tie are a fair draw from it.
    jury = examples.jury(replace(choices, ties="first"))
    for step in select_forward(list(blocks.values()), jury, score):
        value = step.gain if score.higher_is_better else -step.gain
        yield Decision(columns[step.chosen[-1]], True, name, value)
