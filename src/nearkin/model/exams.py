"""The two ways to score a model: by fitting again on folds, or on the user's own test data."""

from dataclasses import dataclass, replace
from typing import Protocol

import polars as pl

from nearkin.learn.arrays import Targets
from nearkin.learn.scores import Outcomes
from nearkin.model.examples import Examples
from nearkin.model.fitting import fit
from nearkin.model.options import Choices
from nearkin.model.predictor import Predictor
from nearkin.model.validation import Plan, Validation, has_two_scores, validate, validate_on


@dataclass(frozen=True)
class Results:
    """The main validation, the name of each class code in it, and the scores to set beside it."""

    validation: Validation
    labels: list[str]
    with_all_columns: Outcomes | None
    on_new_rows: Outcomes | None = None
    with_copies: Outcomes | None = None


class Exam(Protocol):
    def results(self, predictor: Predictor) -> Results:
        """How well a predictor that was fitted on all the examples should do on others."""


@dataclass(frozen=True)
class ExamOnFolds:
    examples: Examples
    choices: Choices
    plan: Plan
    labels: list[str]

    def results(self, predictor: Predictor) -> Results:
        examples, choices = self.examples, self.choices
        main = validate(examples, choices, self.plan)
        everything = None
        if choices.select != "none":
            everything = validate(examples, replace(choices, select="none"), self.plan).outcomes
        if not has_two_scores(examples):
            return Results(main, self.labels, everything)
        if choices.copies == "together":
            return Results(main, self.labels, everything, main.outcomes, main.with_copies)
        strict = replace(choices, copies="together")
        on_new_rows = validate(examples, strict, Plan.of(examples, strict)).outcomes
        return Results(main, self.labels, everything, on_new_rows, main.outcomes)


@dataclass(frozen=True)
class ExamOnTest:
    examples: Examples
    choices: Choices
    features: pl.DataFrame
    truth: Targets
    labels: list[str]

    def results(self, predictor: Predictor) -> Results:
        everything = None
        if self.choices.select != "none":
            unselected = fit(self.examples, replace(self.choices, select="none"))
            everything = self._sit(unselected.predictor).outcomes
        return Results(self._sit(predictor), self.labels, everything)

    def _sit(self, predictor: Predictor) -> Validation:
        return validate_on(self.features, self.truth, predictor, self.examples.features)
