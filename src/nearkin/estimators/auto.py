"""`train`'s encoding, learning and tuning as scikit-learn estimators."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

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
from nearkin.learn.tasks import Answers, Classification, Regression, Task
from nearkin.learn.voting import VoteName
from nearkin.model.dataset import Dataset, feature_frame
from nearkin.model.io import pickling
from nearkin.model.options import Distance, FitOptions, MetricName, Select
from nearkin.model.prediction.input_check import InputCheck
from nearkin.model.summary import ViewSettings
from nearkin.model.training.fitting import fit
from nearkin.model.training.leakage import with_near_copies
from nearkin.model.training.preparation import with_embedding
from nearkin.pickles import Versioned
from nearkin.reading import Kind, read_table
from nearkin.spelling import warn


@dataclass(repr=False, eq=False, kw_only=True)
class _AutoKNN(Versioned, BaseEstimator):
    k: int | None = None
    metric: MetricName | None = None
    vote: VoteName | None = None
    ties: Ties = "fair"
    distance: Distance = "auto"
    select: Select = "none"
    objective: ScoreName | None = None
    max_terms: int | None = None
    embed: str | None = None
    kind: Mapping[str, Kind] | None = None
    random_state: int | None = 0

    _task: ClassVar[type[Task]]

    @property
    def views_(self) -> list[ViewSettings]:
        """The distances and votes that were chosen."""
        check_is_fitted(self)
        labels = list(map(str, getattr(self, "classes_", ())))
        return [ViewSettings.of(view, labels) for view in self._predictor.views]

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_predictor" in state:
            fitted = {"layout": state.pop("_layout"), "predictor": state.pop("_predictor")}
            state["_packed"] = pickling.packed(**fitted)
        return state

    def _restore(self, version: int) -> None:
        saved = (old := self.__dict__).pop("_packed", None)
        if version == 1 and old.pop("views_", None):
            saved = pickling.as_format_1(layout=old["_layout"], predictor=old["_predictor"])
        if saved:
            self._layout, self._predictor = pickling.unpacked_predictor(saved, self._task.name)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _fit(
        self,
        X: Any,
        task: Task,
        targets: Targets,
        amounts: Floats | None,
        weights: ArrayLike | None,
    ) -> Self:
        X = _as_table(X)
        # An array of numbers has been prepared by its owner: none of its columns is an id.
        prepared = isinstance(X, np.ndarray) and X.dtype.kind in "biuf"
        numbers: dict[str, Kind] = {}
        if prepared and "vector" not in (self.kind or {}).values():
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
        weights = _checked_weights(weights, len(features), len(targets))
        texts = (name for name, kind in kinds.items() if kind == "text")
        dataset = Dataset.of(features, texts, weights=weights).labelled(task, targets, amounts)
        dataset = dataset.take(np.flatnonzero(weights))
        if self.k and self.k > len(dataset):
            raise NearkinError(f"k is {self.k}, but n_samples = {len(dataset)}. Lower k.")

        settings = self.get_params()
        seed, embed, _ = (settings.pop(name) for name in ("random_state", "embed", "kind"))
        options = with_embedding(FitOptions(**settings, seed=seed or 0), embed, dataset)
        self._predictor = fit(with_near_copies(dataset), options).predictor
        self._layout = table.layout
        warn((doubt.message for doubt in table.doubts), stacklevel=4)
        self.n_features_in_ = X.shape[1] if prepared else table.cells.width
        self.__dict__.pop("feature_names_in_", None)
        if table.layout.header and not prepared:
            self.feature_names_in_ = np.array(table.cells.columns, dtype=object)
        return self

    def _answers(self, X: Any) -> Iterator[Answers]:
        check_is_fitted(self)
        X, columns = _as_table(X), self._predictor.columns
        widths = {self.n_features_in_, *(each.width for each in self._layout.columns)}
        if isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] not in widths:
            raise NearkinError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        table = read_table(X, layout=self._layout, required=columns, keep_totals=True)
        features = feature_frame(table, columns)
        check = InputCheck(self._predictor).count(features)
        warn([*(doubt.message for doubt in table.doubts), *check.warnings()], stacklevel=4)
        task, batches = self._predictor.voters.task, self._predictor.batches(features)
        return (task.answer(each.values, each.relative_distances) for each in batches)


class AutoKNNClassifier(ClassifierMixin, _AutoKNN):
    """Classify raw frames, arrays or lists of strings by a vote of the nearest training rows.

    `fit` infers each column's kind, encodes it, learns the distance and tunes what is not fixed,
    as `nearkin.train` does. It leaves scoring to scikit-learn's tools.

    Parameters
    ----------
    k : int, optional
        How many neighbours vote. Like `metric` and `vote`, it is tuned unless it is given.
    metric : {"euclidean", "manhattan", "cosine", "chebyshev"}, optional
        The metric between encoded rows.
    vote : {"uniform", "distance", "gaussian"}, optional
        How a neighbour's weight falls with its distance.
    ties : {"fair", "first"}
        Whether all the rows at the k-th distance share the last places, or the first take them.
    distance : {"auto", "plain", "learned"}
        Whether to learn the distance from the labels. "auto" keeps what scores best.
    select : {"none", "pvalue", "correlation", "forward"}
        How to choose columns.
    objective : str, optional
        The score to tune for: "accuracy", "balanced_accuracy", "macro_f1", "log_loss", "roc_auc",
        "brier" or, for two classes, "average_precision".
    max_terms : int, optional
        Keep only this many of the commonest terms of each text column.
    embed : str, optional
        Also try this sentence-transformers model, by name or folder.
    kind : dict, optional
        For a column's name, how to read it, as in `nearkin.read`.
    random_state : int
        Fixes the folds and all other chance.

    Examples
    --------
    >>> texts = ["reset my password", "forgot my password", "refund my order", "order came broken"]
    >>> model = AutoKNNClassifier(k=1).fit(texts, ["login", "login", "refund", "refund"])
    >>> model.predict(["new password please"]).tolist()
    ['login']
    """

    _task = Classification

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from labelled rows.

        Parameters
        ----------
        X : frame, array, list of dicts or list of strings
            The rows, as they are: with categories, dates, texts and gaps.
        y : array-like of shape (n_rows,)
            Each row's class.
        sample_weight : array-like of shape (n_rows,), optional
            Multiplies each row's vote.
        """
        labels = column_or_1d(_checked_target(y, dtype=None), warn=True)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        return self._fit(
            X, Classification(len(self.classes_)), codes.astype(np.int64), None, sample_weight
        )

    def predict_proba(self, X: Any) -> Floats:
        """Each class's calibrated probability, in the order of `classes_`.

        Parameters
        ----------
        X : frame, array, list of dicts or list of strings
            Rows with the columns that `fit` was given.
        """
        return np.concatenate([each.probabilities for each in self._answers(X)])

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the largest share of each row's vote.

        Parameters
        ----------
        X : frame, array, list of dicts or list of strings
            Rows with the columns that `fit` was given.
        """
        winners = np.concatenate([each.predicted for each in self._answers(X)])
        return self.classes_[winners]


class AutoKNNRegressor(RegressorMixin, _AutoKNN):
    """Predict numbers from raw frames, arrays or lists of strings, by the nearest rows.

    `fit` infers each column's kind, encodes it, learns the distance and tunes what is not fixed,
    as `nearkin.train` does. It leaves scoring to scikit-learn's tools.

    Parameters
    ----------
    k : int, optional
        How many neighbours vote. Like `metric` and `vote`, it is tuned unless it is given.
    metric : {"euclidean", "manhattan", "cosine", "chebyshev"}, optional
        The metric between encoded rows.
    vote : {"uniform", "distance", "gaussian"}, optional
        How a neighbour's weight falls with its distance.
    ties : {"fair", "first"}
        Whether all the rows at the k-th distance share the last places, or the first take them.
    distance : {"auto", "plain", "learned"}
        Whether to learn the distance from the labels. "auto" keeps what scores best.
    select : {"none", "pvalue", "correlation", "forward"}
        How to choose columns.
    objective : str, optional
        The score to tune for: "r2", "rmse" or "mae".
    max_terms : int, optional
        Keep only this many of the commonest terms of each text column.
    embed : str, optional
        Also try this sentence-transformers model, by name or folder.
    kind : dict, optional
        For a column's name, how to read it, as in `nearkin.read`.
    random_state : int
        Fixes the folds and all other chance.

    Examples
    --------
    >>> homes = [{"town": town, "rooms": rooms} for town in ("Ely", "Rye") for rooms in (1, 2, 4)]
    >>> model = AutoKNNRegressor(k=1).fit(homes, [500, 700, 1100, 600, 800, 1300])
    >>> model.predict([{"town": "Rye", "rooms": 2}]).tolist()
    [800.0]
    """

    _task = Regression

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from labelled rows.

        Parameters
        ----------
        X : frame, array, list of dicts or list of strings
            The rows, as they are: with categories, dates, texts and gaps.
        y : array-like of shape (n_rows,)
            Each row's number.
        sample_weight : array-like of shape (n_rows,), optional
            Multiplies each row's vote.
        """
        numbers = column_or_1d(_checked_target(y, dtype=np.float64), warn=True)
        return self._fit(X, Regression(), numbers, numbers, sample_weight)

    def predict(self, X: Any) -> Floats:
        """The weighted mean of each row's neighbours.

        Parameters
        ----------
        X : frame, array, list of dicts or list of strings
            Rows with the columns that `fit` was given.
        """
        return np.concatenate([each.predicted for each in self._answers(X)])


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
