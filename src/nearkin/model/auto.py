"""`train`'s encoding, learning and tuning as scikit-learn estimators."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from nearkin.errors import NearkinError
from nearkin.learn.arrays import Floats, Targets
from nearkin.learn.neighbors import Ties
from nearkin.learn.scores import ScoreName
from nearkin.learn.votes import VoteName
from nearkin.model.examples import Examples, copy_codes, feature_frame
from nearkin.model.fitting import fit
from nearkin.model.input_check import InputCheck
from nearkin.model.leakage import with_near_copies
from nearkin.model.options import Choices, Distance, MetricName, Select
from nearkin.model.summary import ViewSettings
from nearkin.model.training import with_embedding
from nearkin.reading import Kind, read_table


class _AutoKNN(BaseEstimator):
    def __init__(
        self,
        *,
        k: int | None = None,
        metric: MetricName | None = None,
        vote: VoteName | None = None,
        ties: Ties = "fair",
        distance: Distance = "auto",
        select: Select = "none",
        objective: ScoreName | None = None,
        max_terms: int | None = None,
        embed: str | None = None,
        kind: Mapping[str, Kind] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.k = k
        self.metric = metric
        self.vote = vote
        self.ties = ties
        self.distance = distance
        self.select = select
        self.objective = objective
        self.max_terms = max_terms
        self.embed = embed
        self.kind = kind
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _fit(
        self, X: Any, targets: Targets, labels: list[str], sample_weight: ArrayLike | None
    ) -> Self:
        X = _as_table(X)
        # An array of numbers has been prepared by its owner: none of its columns is an id.
        prepared = isinstance(X, np.ndarray) and X.dtype.kind in "biuf"
        numbers: dict[str, Kind] = {}
        if prepared:
            numbers = {f"column_{place + 1}": "number" for place in range(X.shape[1])}
        table = read_table(X, kinds=numbers | dict(self.kind or {}), keep_totals=True)
        kinds = {
            each.name: each.kind
            for each in table.layout.columns
            if each.kind not in ("id", "empty")
        }
        if not kinds:
            raise NearkinError(
                "Every column of X is an id or empty. Say what one holds with `kind`."
            )
        features = feature_frame(table, list(kinds))
        weights = _checked_weights(sample_weight, len(features), len(targets))
        texts = tuple(name for name, kind in kinds.items() if kind == "text")
        examples = Examples(features, texts, len(labels), targets, weights, copy_codes(features))
        examples = replace(examples, amounts=None if labels else targets).take(
            np.flatnonzero(weights)
        )
        if self.k and self.k > len(examples):
            raise NearkinError(f"k is {self.k}, but n_samples = {len(examples)}. Lower k.")

        settings = self.get_params()
        seed, embed, _ = (settings.pop(name) for name in ("random_state", "embed", "kind"))
        choices = with_embedding(Choices(**settings, seed=seed or 0), embed, examples)
        self._predictor, self._layout = (
            fit(with_near_copies(examples), choices).predictor,
            table.layout,
        )
        _warn(doubt.message for doubt in table.doubts)
        self.views_ = [ViewSettings.of(view, labels) for view in self._predictor.views]
        self.n_features_in_ = table.cells.width
        self.__dict__.pop("feature_names_in_", None)
        if table.layout.header:
            self.feature_names_in_ = np.array(table.cells.columns, dtype=object)
        return self

    def _answers(self, X: Any) -> Floats:
        check_is_fitted(self)
        X, columns = _as_table(X), self._predictor.columns
        if isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] != self.n_features_in_:
            raise NearkinError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        table = read_table(X, layout=self._layout, required=columns, keep_totals=True)
        features = feature_frame(table, columns)
        check = InputCheck(self._predictor).count(features)
        _warn([*(doubt.message for doubt in table.doubts), *check.warnings()])
        return np.concatenate([each.values for each in self._predictor.answers(features)])


class AutoKNNClassifier(ClassifierMixin, _AutoKNN):
    """Classify raw frames, arrays or lists of strings by a vote of the nearest training rows.

    `fit` infers each column's kind, encodes it, learns the distance and tunes what is not fixed,
    as `nearkin.train` does. It leaves scoring to scikit-learn's tools. The parameters are those of
    `nearkin.train`, with `random_state` for `seed`, and `views_` has the settings that were chosen.
    """

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        labels = column_or_1d(_checked_target(y, dtype=None), warn=True)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        return self._fit(X, codes.astype(np.int64), list(map(str, self.classes_)), sample_weight)

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the vote, in the order of `classes_`."""
        return self._answers(X)

    def predict(self, X: Any) -> NDArray[Any]:
        winners = self._answers(X).argmax(axis=1)
        return self.classes_[winners]


class AutoKNNRegressor(RegressorMixin, _AutoKNN):
    """Predict numbers from raw frames, arrays or lists of strings. See `AutoKNNClassifier`."""

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        numbers = column_or_1d(_checked_target(y, dtype=np.float64), warn=True)
        return self._fit(X, numbers, [], sample_weight)

    def predict(self, X: Any) -> Floats:
        return self._answers(X)


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=4)


def _as_table(X: Any) -> Any:
    """X as the reader takes it. Strings are texts here, even when they happen to name files."""
    if issparse(X):
        raise NearkinError(
            "X is sparse, and so already encoded. Use KNeighborsClassifier or Regressor."
        )
    if isinstance(X, list | tuple) and X and all(isinstance(row, str) for row in X):
        return pl.DataFrame({"text": X})
    is_frame = hasattr(X, "columns") or hasattr(X, "name")
    if is_frame or not hasattr(X, "__array__") or (X := np.asarray(X)).dtype.kind in "OUS":
        return X
    return check_array(X, dtype=None, ensure_all_finite="allow-nan")


def _checked_target(y: Any, dtype: Any) -> NDArray[Any]:
    if y is None:
        raise NearkinError("This estimator requires y to be passed, but the target y is None.")
    return check_array(y, dtype=dtype, ensure_2d=False, input_name="y")


def _checked_weights(sample_weight: ArrayLike | None, n_rows: int, n_targets: int) -> Floats:
    if n_rows != n_targets:
        raise NearkinError(f"X has {n_rows:,} rows and y has {n_targets:,}. Give one label a row.")
    weights = (
        np.ones(n_rows) if sample_weight is None else np.array(sample_weight, dtype=np.float64)
    )
    if (
        weights.shape != (n_rows,)
        or not (np.isfinite(weights) & (weights >= 0)).all()
        or not weights.any()
    ):
        raise NearkinError("sample_weight needs one number for each row: 0 or more, not all zero.")
    return weights
