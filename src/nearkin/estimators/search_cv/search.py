"""`NeighborsSearchCV`."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from itertools import product
from numbers import Integral
from operator import attrgetter
from time import perf_counter
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV, ParameterGrid, ParameterSampler, check_cv
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.parallel import Parallel, delayed

from nearkin.errors import NearkinError
from nearkin.estimators.search_cv.fold import Outcome, Trial
from nearkin.estimators.search_cv.plan import Setting, configured, final_step, grouped
from nearkin.estimators.voting import VotingEstimator
from nearkin.learn.arrays import Ints
from nearkin.learn.checks import check_parameters, refusing
from nearkin.pickles import Versioned
from nearkin.search.graphs import as_graph
from nearkin.search.tensor import off_device

Grid: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]]

_REMEDY = "Give the search the arguments that GridSearchCV takes."


# scikit-learn has no public way to change how a search scores its candidates. So `fit` is ours, and
# the base class supplies the scorers, the routing, the layout of the results and the prediction.
# The first three are private, so where one fails the search is left to `GridSearchCV` itself.
@dataclass(repr=False, eq=False)
class NeighborsSearchCV(Versioned, GridSearchCV):
    """`GridSearchCV` for nearest neighbours: the same scores, from far fewer searches.

    In each fold, one search at the largest `n_neighbors` serves every smaller one, and every
    `weights`, `bandwidth` and `class_weight`. A pipeline's earlier steps are fitted and applied
    once for each setting of their own.

    Parameters
    ----------
    estimator : estimator
        nearkin's `KNeighborsClassifier` or `KNeighborsRegressor`, or a pipeline that ends in one.
    param_grid : dict, or list of dicts
        The values to try for each parameter. With `n_iter`, they may be SciPy distributions.
    n_iter : int, optional
        Try only this many settings: those that `RandomizedSearchCV` would draw.
    random_state : int or RandomState, optional
        Seeds that draw.
    cv : int, splitter or iterable of splits, optional
        The folds, as in `GridSearchCV`. By default 5, stratified for a classifier.
    scoring : str, callable, list or dict, optional
        One score or several, as in `GridSearchCV`. By default, the estimator's `score`.
    refit : bool, str or callable, default=True
        Whether to fit the best setting on all the rows. With several scores, the name of the one
        that decides. A function takes `cv_results_` and returns the index of the best.
    error_score : float or "raise", default=nan
        The score of a fit that fails.
    return_train_score : bool, default=False
        Whether `cv_results_` also holds the scores on the training folds.
    n_jobs : int, optional
        How many jobs run at once. One job is one fold, under one setting of the earlier steps.
    pre_dispatch : int or str, default="2*n_jobs"
        How many jobs are sent out ahead, as in `GridSearchCV`.
    verbose : int, default=0
        Above 0, print the size of the search.

    Attributes
    ----------
    cv_results_ : dict
        As in `GridSearchCV`. Shared work is timed as part of the first setting to need it.
    best_estimator_ : estimator
        The best setting, fitted on all the rows. `GridSearchCV`'s other attributes are here too.
    best_params_ : dict
        That setting.
    best_score_ : float
        Its mean score over the folds.

    Examples
    --------
    >>> from nearkin import KNeighborsClassifier
    >>> X, y = [[0], [1], [2], [3], [7], [8]], [0, 0, 0, 0, 1, 1]
    >>> search = NeighborsSearchCV(KNeighborsClassifier(), {"n_neighbors": [3, 1]}, cv=2)
    >>> search.fit(X, y).best_params_
    {'n_neighbors': 1}
    """

    estimator: BaseEstimator
    param_grid: Grid
    _: KW_ONLY
    cv: Any = None
    scoring: Any = None
    n_iter: int | None = None
    random_state: int | np.random.RandomState | None = None
    refit: Any = True
    error_score: float | Literal["raise"] = np.nan
    return_train_score: bool = False
    n_jobs: int | None = None
    pre_dispatch: int | str = "2*n_jobs"
    verbose: int = 0

    # `_candidates` checks the grid, which may be any mapping or sequence.
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **getattr(GridSearchCV, "_parameter_constraints", {}),
        "param_grid": "no_validation",
    }

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every setting on every split, then fit the best on all the rows.

        Parameters
        ----------
        X : array-like or sparse matrix of n_rows rows
            Whatever the estimator's `fit` takes.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            The labels or numbers to predict.
        **params : dict
            `groups` goes to the splitter, and the rest, such as `sample_weight`, to the estimator.

        Returns
        -------
        self
            The fitted search.
        """
        check_parameters(n_iter=self.n_iter)
        with refusing(_REMEDY, TypeError):
            candidates = self._candidates()
            settings = [Setting.of(i, self.estimator, each) for i, each in enumerate(candidates)]
            _check_ours(settings)
            is_graph = issparse(X) and any(each.takes_distances for each in settings)
            X, y = indexable(as_graph(X) if is_graph else X, off_device(y))
            splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        try:
            self._fit_shared(X, y, params, candidates, settings, splitter)
        except _PrivateCallError as error:
            # If the fault lies in the arguments, this refuses them too.
            with refusing(_REMEDY, TypeError):
                self._fit_plainly(X, y, params, candidates, splitter)
            warnings.warn(
                "This version of scikit-learn does not let settings share their searches "
                f"({error.__cause__!r}). The results are the same, but slower. Upgrade nearkin.",
                stacklevel=2,
            )
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags = get_tags(self.estimator).target_tags
        return tags

    def _candidates(self) -> list[dict[str, Any]]:
        if self.n_iter is None:
            return list(ParameterGrid(self.param_grid))
        return list(ParameterSampler(self.param_grid, self.n_iter, random_state=self.random_state))

    def _fit_shared(
        self,
        X: Any,
        y: Any,
        params: dict[str, Any],
        candidates: list[dict[str, Any]],
        settings: list[Setting],
        splitter: Any,
    ) -> None:
        # A vectorizer leaves each row's terms out of order, and every fit would sort them anew.
        if issparse(X) and all(isinstance(each.model, VotingEstimator) for each in settings):
            X = X.sorted_indices()
        with _private_calls():
            self._validate_params()
            scorer, _ = self._get_scorers()
            routed = self._get_routed_params_for_fit(params)
            split_params = routed.splitter.split
            trial = Trial(
                X,
                y,
                fit_params=routed.estimator.fit,
                scorer=scorer,
                score_params=routed.scorer.score,
                error_score=self.error_score,
                scores_train=self.return_train_score,
            )
        with refusing(_REMEDY, TypeError):
            splits = list(splitter.split(X, y, **split_params))
        outcomes = self._outcomes(trial, settings, splits)
        _report_failed_fits(outcomes)
        metrics = _fill_in_failed_metrics(outcomes)

        self.n_splits_ = len(splits)
        self.multimetric_ = bool(metrics)
        self.scorer_ = getattr(scorer, "_scorers", scorer)
        with _private_calls():
            self.cv_results_ = self._format_results(candidates, len(splits), outcomes)
            if metrics:
                self._check_refit_for_multimetric(metrics)
        if self.refit or not metrics:
            self._choose(self.refit if metrics else "score")
        if self.refit:
            self._refit(trial)

    def _fit_plainly(
        self, X: Any, y: Any, params: dict[str, Any], candidates: list[dict[str, Any]], cv: Any
    ) -> None:
        """Have `GridSearchCV` try the same settings, and take its results."""
        grid = [{name: [value] for name, value in each.items()} for each in candidates]
        options = self.get_params(deep=False) | {"param_grid": grid, "cv": cv}
        del options["n_iter"], options["random_state"]
        plain = GridSearchCV(**options).fit(X, y, **params)
        self.__dict__.update({name: each for name, each in vars(plain).items() if name[-1] == "_"})

    def _outcomes(
        self, trial: Trial, settings: list[Setting], splits: list[tuple[Ints, Ints]]
    ) -> list[Outcome]:
        """By setting, and then by split."""
        if not splits:
            raise NearkinError("cv gave no splits. If it is a spent iterator, pass a list instead.")
        if self.verbose:
            print(f"Scoring {len(settings):,} settings on each of {len(splits):,} splits")
        jobs = list(product(range(len(splits)), grouped(settings, attrgetter("preparation"))))
        results = Parallel(n_jobs=self.n_jobs, pre_dispatch=self.pre_dispatch)(
            delayed(trial.run)(alike, *splits[split]) for split, alike in jobs
        )
        outcomes = {
            (number, split): outcome
            for (split, _), result in zip(jobs, results, strict=True)
            for number, outcome in result.items()
        }
        return [outcomes[place] for place in sorted(outcomes)]

    def _choose(self, metric: str) -> None:
        if callable(self.refit):
            self.best_index_ = self.refit(self.cv_results_)
            if not isinstance(self.best_index_, Integral):
                raise TypeError("best_index_ returned is not an integer")
            if int(self.best_index_) not in range(len(self.cv_results_["params"])):
                raise IndexError("best_index_ index out of range")
        else:
            self.best_index_ = self.cv_results_[f"rank_test_{metric}"].argmin()
            self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]
        self.best_params_ = self.cv_results_["params"][self.best_index_]

    def _refit(self, trial: Trial) -> None:
        start = perf_counter()
        self.best_estimator_ = configured(self.estimator, self.best_params_)
        self.best_estimator_.fit(trial.X, trial.y, **trial.fit_params)
        self.refit_time_ = perf_counter() - start
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_


class _PrivateCallError(Exception):
    """A private method of scikit-learn's has changed, or has refused the arguments."""


@contextmanager
def _private_calls() -> Iterator[None]:
    try:
        yield
    except Warning:  # The caller has made it an error.
        raise
    except Exception as error:
        raise _PrivateCallError from error


def _check_ours(settings: list[Setting]) -> None:
    if not settings:
        raise NearkinError("param_grid holds no settings.")
    lasts = [final_step(setting.model) for setting in settings]
    if not any(isinstance(last, VotingEstimator) for last in lasts):
        kind = type(lasts[0])
        raise NearkinError(
            f"{kind.__module__}.{kind.__name__} cannot share its searches. Make the estimator, or "
            "the pipeline's last step, nearkin's KNeighborsClassifier or KNeighborsRegressor."
        )


def _report_failed_fits(outcomes: list[Outcome]) -> None:
    errors = Counter(outcome["fit_error"] for outcome in outcomes if outcome["fit_error"])
    details = "\n".join(f"{count:,} failed with:\n{error}" for error, count in errors.items())
    if errors.total() == len(outcomes):
        raise NearkinError(f"All the {len(outcomes):,} fits failed.\n{details}")
    if errors:
        message = f"{errors.total():,} fits failed out of {len(outcomes):,}, and score error_score."
        warnings.warn(f"{message}\n{details}", FitFailedWarning, stacklevel=4)


def _fill_in_failed_metrics(outcomes: list[Outcome]) -> list[str]:
    """Where the scorer gives several metrics, repeat a failure's score for each. Return them."""
    scored = (outcome["test_scores"] for outcome in outcomes)
    metrics = next((list(scores) for scores in scored if isinstance(scores, dict)), [])
    for outcome in outcomes if metrics else ():
        for part in ("test_scores", "train_scores"):
            if not isinstance(score := outcome[part], dict):
                outcome[part] = dict.fromkeys(metrics, score)
    return metrics
