"""From prepared data to a state: the part of training that `train` and `retrain` share."""

from dataclasses import replace

from nearkin.model.options import FitOptions
from nearkin.model.prediction.evaluation import TestSet
from nearkin.model.recipe import Recipe
from nearkin.model.state import State
from nearkin.model.training.preparation import TrainingData
from nearkin.model.training.scoring import held_out, score_on_folds, score_on_test
from nearkin.model.training.summarising import summarise


def fit_and_score(data: TrainingData, test: TestSet | None, options: FitOptions) -> State:
    dataset = data.dataset
    results = score_on_test(dataset, options, test) if test else score_on_folds(dataset, options)
    embed = options.embedding.name if options.embedding else None
    return State(
        data.layout,
        data.target,
        data.provenance.row_rules,
        dataset.ids,
        dataset.features,
        dataset.amounts,
        results.fitted.predictor,
        held_out(results.validation, dataset, test),
        summarise(data, test, results, options),
        Recipe(replace(options, device=None, embedding=None), embed, data.provenance.splitting),
        data.provenance.places,
    )
