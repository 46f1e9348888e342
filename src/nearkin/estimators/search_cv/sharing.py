"""Fitted stand-ins, which answer as a setting's own fit would, from work done once.

A stand-in is a shallow copy of a fitted estimator with its one costly method memoized, so a scorer
can call anything on it. Only the results for the fold's own rows are cached: a scorer may ask about
other rows too, and change them between calls.
"""

from collections.abc import Callable, Hashable, Iterable
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from operator import methodcaller
from typing import Any, Self, TypeAlias

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from nearkin.estimators.search_cv.plan import VOTE_PARAMETERS, Setting, final_step
from nearkin.estimators.voting import VotingEstimator
from nearkin.learn.neighborhoods import Neighborhoods

Known: TypeAlias = dict[int, Any]
"""A fold's rows and what each step makes of them, by `id`. Holding them keeps the ids theirs."""


class Preparation:
    """A model's steps before the last, fitted once, and what they hand to the last."""

    def __init__(self, model: BaseEstimator, X: Any, y: Any, params: dict[str, Any], known: Known):
        self.known = known
        self._handed = _Recorder(final_step(model))
        self._pipeline = None
        if not isinstance(model, Pipeline):
            self._handed.fit(X, y, **params)
            return
        # The pipeline itself routes the parameters, and lets a sampler change the rows.
        self._pipeline = _ending_in(clone(model), self._handed).fit(X, y, **params)
        self._pipeline.steps = [
            (name, _memoized(step, known)) for name, step in self._pipeline.steps
        ]

    def fit_last(self, model: BaseEstimator) -> VotingEstimator:
        return self._handed.replay_(clone(final_step(model)))

    def completed(self, last: VotingEstimator) -> BaseEstimator:
        return last if self._pipeline is None else _ending_in(self._pipeline, last)


@dataclass
class SharedSearch:
    """Fits settings that differ only in how the neighbours vote, best taken largest k first."""

    prepared: Callable[[], Preparation]
    """Called only within a fit, so that its failure counts as that fit's."""
    _fits: dict[Hashable, VotingEstimator] = field(default_factory=dict)
    _gathered: dict[Hashable, tuple[int, list[list[Neighborhoods]]]] = field(default_factory=dict)

    def fit(self, setting: Setting) -> BaseEstimator:
        if setting.fit not in self._fits:
            self._fits[setting.fit] = self.prepared().fit_last(setting.model)
        fitted, wanted = self._fits[setting.fit], final_step(setting.model)
        stand_in = copy(fitted)
        stand_in.__dict__.update({name: getattr(wanted, name) for name in VOTE_PARAMETERS})
        stand_in._check_parameters()
        stand_in.__dict__["_gather"] = partial(self._gather, fitted)
        return self.prepared().completed(stand_in)

    def _gather(self, fitted: VotingEstimator, X: Any, k: int) -> Iterable[list[Neighborhoods]]:
        if id(X) not in self.prepared().known:
            return fitted._gather(X, k)
        # Class weights change the neighbours only by making a class of weight 0 absent.
        key = id(X), fitted._present.tobytes()
        if key not in self._gathered or self._gathered[key][0] < k:
            self._gathered[key] = k, list(fitted._gather(X, k))
        return self._gathered[key][1]


class _Recorder(BaseEstimator):
    """Takes the last step's place in a fit. `replay_` repeats that call on any estimator."""

    def __init__(self, replaced: VotingEstimator) -> None:
        self.replaced = replaced

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        self.replay_ = methodcaller("fit", X, y, **params)
        return self

    def get_metadata_routing(self) -> Any:
        return self.replaced.get_metadata_routing()


def _ending_in(pipeline: Pipeline, last: BaseEstimator) -> Pipeline:
    pipeline = copy(pipeline)
    pipeline.steps = [*pipeline.steps[:-1], (pipeline.steps[-1][0], last)]
    return pipeline


def _memoized(step: Any, known: Known) -> Any:
    if not hasattr(step, "transform"):
        return step
    stand_in = copy(step)
    stand_in.transform = partial(_transform, step.transform, known, {})
    return stand_in


def _transform(
    transform: Callable[..., Any], known: Known, outputs: dict[int, Any], X: Any, **params: Any
) -> Any:
    if params or id(X) not in known:
        return transform(X, **params)
    if id(X) not in outputs:
        outputs[id(X)] = output = transform(X)
        known[id(output)] = output
    return outputs[id(X)]
