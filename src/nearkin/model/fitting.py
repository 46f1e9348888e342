"""Making a predictor from examples. Everything that is learned or tuned happens in here."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import issparse

from nearkin.encode.frame import FrameEncoder
from nearkin.learn.arrays import Matrix
from nearkin.learn.tuning import first_level_with_best
from nearkin.learn.votes import Rule
from nearkin.model.contest import Contest, Curve
from nearkin.model.examples import Examples
from nearkin.model.options import Choices, MetricName
from nearkin.model.predictor import Predictor, View
from nearkin.model.selection import Decision, select_columns
from nearkin.model.spaces import Space
from nearkin.model.table_distances import table_contenders
from nearkin.model.text_distances import embedding_contenders, text_contenders

# With fewer distinct rows than this, a jury cannot tell a learned distance from a lucky one.
_FEWEST_ROWS_TO_LEARN = 40
# A distance is learned anew for each fold of judges, so there are only as many as give this many.
_JUDGES_OF_LEARNING = 1000


@dataclass(frozen=True)
class Fitted:
    """A predictor, the columns that selection decided on, and how the contenders scored."""

    predictor: Predictor
    decisions: tuple[Decision, ...]
    curves: tuple[Curve, ...]


def fit(examples: Examples, choices: Choices) -> Fitted:
    examples, decisions = select_columns(examples, choices)
    views, curves = _choose_views(examples, choices)
    predictor = Predictor(views, examples.electorate(choices), examples.scope)
    return Fitted(predictor.on(choices.device), decisions, curves)


def _choose_views(
    examples: Examples, choices: Choices
) -> tuple[tuple[View, ...], tuple[Curve, ...]]:
    encoder, points = FrameEncoder.fit_transform(
        examples.features, examples.texts, choices.max_terms
    )
    metrics = [choices.metric] if choices.metric else _metrics_to_try(examples, points)
    spaces = [Space("plain", metric, encoder) for metric in metrics]
    if len(examples) == 1:
        return (View(spaces[0], points, Rule(1), reach=0.0),), ()

    contest = Contest.of(examples, choices, points, metrics[0])
    fewest = _FEWEST_ROWS_TO_LEARN if choices.distance == "auto" else 2
    learns = choices.distance != "plain" and len(np.unique(examples.copies)) >= fewest
    plains = [contest.enter(space, points) for space in spaces]
    plain = first_level_with_best(plains)
    curves = tuple(each.curve for each in plains)
    if not (learns or choices.embedding):
        return (plain.view(),), curves

    contest = replace(contest, jury=contest.jury.first(_JUDGES_OF_LEARNING))
    others = [*table_contenders(contest), *text_contenders(contest)] if learns else []
    others += embedding_contenders(contest)
    # The plain distance keeps the rule that the whole jury chose for it.
    rivals = [replace(contest, rules=[plain.rule]).enter(*plain.finish())]
    if choices.distance == "learned" and others:
        rivals = []
    return contest.winners(rivals + others), curves + tuple(each.curve for each in others)


def _metrics_to_try(examples: Examples, points: Matrix) -> list[MetricName]:
    if set(examples.features.columns) <= set(examples.texts):
        return ["cosine"]
    if issparse(points):
        return ["euclidean", "cosine"]
    return ["euclidean"] if points.shape[1] == 1 else ["euclidean", "manhattan", "cosine"]
