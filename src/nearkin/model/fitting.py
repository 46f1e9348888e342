"""Making a predictor from examples. Everything that is learned or tuned happens in here."""

from dataclasses import dataclass

from scipy.sparse import issparse

from nearkin.encode.frame import FrameEncoder
from nearkin.learn.arrays import Matrix
from nearkin.learn.scores import SCORES
from nearkin.learn.tuning import Verdict, first_level_with_best, rules_to_try, try_rules
from nearkin.model.examples import Examples
from nearkin.model.options import Choices, MetricName
from nearkin.model.predictor import Predictor, View
from nearkin.model.selection import Decision, select_columns


@dataclass(frozen=True)
class _Contender(Verdict):
    view: View


@dataclass(frozen=True)
class Fitted:
    predictor: Predictor
    decisions: tuple[Decision, ...]


def fit(examples: Examples, choices: Choices) -> Fitted:
    examples, decisions = select_columns(examples, choices)
    return Fitted(_tune(examples, choices), decisions)


def _tune(examples: Examples, choices: Choices) -> Predictor:
    electorate = examples.electorate(choices)
    score = SCORES[choices.objective_for(bool(examples.n_classes))]
    encoder, matrix = FrameEncoder.fit_transform(
        examples.features, examples.texts, choices.max_terms
    )
    metrics = [choices.metric] if choices.metric else _metrics_to_try(examples, matrix)
    rules = rules_to_try(electorate, score, choices.k, choices.vote)
    if len(examples) == 1 or len(metrics) == len(rules) == 1:
        return Predictor((View(encoder, matrix, metrics[0], rules[0]),), electorate)

    jury = examples.jury(choices)
    contenders = []
    for metric in metrics:
        ballots = jury.ballots(matrix, metric, rules[0].k)
        best = first_level_with_best(list(try_rules(jury, ballots, rules, score)))
        view = View(encoder, matrix, metric, best.rule)
        contenders.append(_Contender(best.gain, best.losses, view))
    return Predictor((first_level_with_best(contenders).view,), electorate)


def _metrics_to_try(examples: Examples, matrix: Matrix) -> list[MetricName]:
    if set(examples.features.columns) <= set(examples.texts):
        return ["cosine"]
    if issparse(matrix):
        return ["euclidean", "cosine"]
    return ["euclidean"] if matrix.shape[1] == 1 else ["euclidean", "manhattan", "cosine"]
