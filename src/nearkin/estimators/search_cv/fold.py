"""Fitting and scoring settings on one split of the rows."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from operator import attrgetter
from time import perf_counter
from traceback import format_exc
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing  # Public, despite its name.

from nearkin.errors import NearkinError
from nearkin.estimators.search_cv.plan import Setting, can_share, grouped
from nearkin.estimators.search_cv.sharing import Preparation, SharedSearch
from nearkin.learn.arrays import Ints

Scores: TypeAlias = float | dict[str, float]


class Outcome(TypedDict):
    """Of one setting on one split, in the form that scikit-learn makes `cv_results_` from."""

    fit_time: float
    score_time: float
    fit_error: str | None
    test_scores: Scores
    train_scores: Scores


class _Part(NamedTuple):
    X: Any
    y: Any
    score_params: dict[str, Any]


@dataclass(frozen=True)
class Trial:
    """The data, and how a setting is to be judged on a split of it."""

    X: Any
    y: Any
    fit_params: dict[str, Any]
    scorer: Callable[..., Any]
    score_params: dict[str, Any]
    error_score: float | Literal["raise"]
    scores_train: bool

    def run(self, settings: list[Setting], train: Ints, test: Ints) -> dict[int, Outcome]:
        """The outcomes, by number, of settings that have the same earlier steps."""
        outcomes = {}
        # Precomputed distances are cut both ways, so the two kinds of setting see different rows.
        for alike in grouped(settings, attrgetter("takes_distances")):
            columns = train if alike[0].takes_distances else None
            fitted, held_out = self._part(train, columns), self._part(test, columns)
            for setting, fit in _fits(alike, fitted, held_out, self._cut(self.fit_params, train)):
                outcomes[setting.number] = self._outcome(fit, fitted, held_out)
        return outcomes

    def _part(self, rows: Ints, columns: Ints | None) -> _Part:
        X = _safe_indexing(self.X, rows)
        if columns is not None:
            if np.shape(self.X) != (_length(self.X),) * 2:
                raise NearkinError(
                    f"A precomputed matrix must be square, but X has shape {np.shape(self.X)}. "
                    "Search on the distances between all the rows."
                )
            X = _safe_indexing(X if hasattr(X, "shape") else np.array(X), columns, axis=1)
        y = None if self.y is None else _safe_indexing(self.y, rows)
        return _Part(X, y, self._cut(self.score_params, rows))

    def _cut(self, params: dict[str, Any], rows: Ints) -> dict[str, Any]:
        """A parameter that has a value for each row keeps those of these rows."""
        return {
            name: _safe_indexing(value, rows) if _length(value) == _length(self.X) else value
            for name, value in params.items()
        }

    def _outcome(self, fit: Callable[[], BaseEstimator], fitted: _Part, held_out: _Part) -> Outcome:
        start = perf_counter()
        try:
            model = fit()
        except Exception:
            if self.error_score == "raise":
                raise
            return Outcome(
                fit_time=perf_counter() - start,
                score_time=0.0,
                fit_error=format_exc(),
                test_scores=self.error_score,
                train_scores=self.error_score,
            )
        fit_time = perf_counter() - start
        test_scores = self._score(model, held_out)
        return Outcome(
            fit_time=fit_time,
            score_time=perf_counter() - start - fit_time,
            fit_error=None,
            test_scores=test_scores,
            train_scores=self._score(model, fitted) if self.scores_train else np.nan,
        )

    def _score(self, model: BaseEstimator, part: _Part) -> Scores:
        try:
            scores = self.scorer(model, part.X, part.y, **part.score_params)
        except Exception:
            if self.error_score == "raise":
                raise
            scores = format_exc()
        if isinstance(scores, dict):
            return {name: self._number(score) for name, score in scores.items()}
        return self._number(scores)

    def _number(self, score: float | str) -> float:
        """A failure comes as its traceback, which is how scikit-learn reports one of several."""
        if isinstance(score, str):
            message = f"Scoring failed, so this setting scores {self.error_score} here:\n{score}"
            warnings.warn(message, stacklevel=2)
            return float(self.error_score)
        return float(score)


def _fits(
    settings: list[Setting], fitted: _Part, held_out: _Part, params: dict[str, Any]
) -> Iterator[tuple[Setting, Callable[[], BaseEstimator]]]:
    """Each setting, with the call that fits it. Shared work falls to the first that needs it."""
    model = settings[0].model
    if not can_share(model):
        yield settings[0], partial(clone(model).fit, fitted.X, fitted.y, **params)
        return
    known = {id(part.X): part.X for part in (fitted, held_out)}
    prepare = cache(partial(Preparation, model, fitted.X, fitted.y, params, known))
    for alike in grouped(settings, attrgetter("search")):
        search = SharedSearch(prepare)
        for setting in sorted(alike, key=attrgetter("k"), reverse=True):
            yield setting, partial(search.fit, setting)


def _length(value: Any) -> int | None:
    if issparse(value) or isinstance(value, np.ndarray):
        return value.shape[0] if value.shape else None
    return len(value) if hasattr(value, "__len__") and not isinstance(value, str | dict) else None
