"""`KNeighborsClassifier`, and what it shares with the classifier by radius."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, unique_labels

from nearkin.errors import NearkinError, listing
from nearkin.estimators.calls import answering, editing, scoring
from nearkin.estimators.voting import SupervisedEstimator, VotingEstimator, are_draws
from nearkin.learn.arrays import Floats, Ints
from nearkin.learn.checks import checked_weights, refusing
from nearkin.learn.tasks import Classification, Task
from nearkin.search import unchecked
from nearkin.search.tensor import off_device

ClassWeight: TypeAlias = dict[Any, float] | Literal["balanced"] | None


class Classifier(ClassifierMixin, SupervisedEstimator):
    """Labels in, and labels or probabilities out, whichever rows vote."""

    class_weight: ClassWeight | list[dict[Any, float]] = None

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        check_input: bool | None = None,
    ) -> Self:
        """Store the rows with their labels.

        Parameters
        ----------
        X : array-like, sparse matrix, tensor or index of shape (n_rows, n_features)
            The rows to store. With `metric="precomputed"`, the distances among them.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            The labels: strings or whole numbers.
        sample_weight : array-like of shape (n_rows,), optional
            Multiplies each row's vote. A row of weight 0 is nobody's neighbour.
        check_input : bool, optional
            Only for scikit-learn's bagging. If it is given, integer weights are numbers of copies.

        Returns
        -------
        self
            The fitted estimator.
        """
        X, y, weights = self._training_data(X, y, sample_weight)
        labels, codes = map(list, zip(*_coded_outputs(y), strict=True))
        weights = self._without_weightless_classes(labels, codes, weights)
        self._store(X, codes, weights, drawn=are_draws(sample_weight, check_input))
        self._weigh_classes(labels)
        return self

    @editing
    def partial_fit(
        self, X: Any, y: ArrayLike, classes: Any = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Store more rows. The result is that of one `fit` on all the rows so far.

        Parameters
        ----------
        X : array-like, sparse matrix or tensor of shape (n_rows, n_features)
            The new rows. They are numbered on from those already fitted.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            Their labels. New ones may come at any time.
        classes : array-like, optional
            Labels to give a column of `predict_proba` before they have a row. With several
            outputs, give a list for each.
        sample_weight : array-like of shape (n_rows,), optional
            Multiplies each row's vote. A row of weight 0 is nobody's neighbour.

        Returns
        -------
        self
            The fitted estimator.
        """
        if self.__sklearn_is_fitted__():
            X, y, weights = self._training_data(X, y, sample_weight, more=True)
            names, codes = zip(*_coded_outputs(y), strict=True)
            labels = self._admit(names)
            coded = [labels[n].searchsorted(names[n])[codes[n]] for n in range(len(labels))]
            self._store_more(X, coded, self._without_weightless_classes(labels, coded, weights))
            self._weigh_classes(labels)
        else:
            Classifier.fit(self, X, y, sample_weight)  # A subclass's own may take no weights.
        if classes is not None:
            self._weigh_classes(self._admit(classes if self.outputs_2d_ else [off_device(classes)]))
        return self

    score = scoring(ClassifierMixin.score)

    @answering
    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the label with the largest part of each query's vote.

        Parameters
        ----------
        X : array-like, sparse matrix or tensor of shape (n_queries, n_features), or None
            The queries. With None they are the fitted rows, and none is its own neighbour.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
            The labels.
        """
        if (label := self._label_at_once(X)) is not None:
            return label
        batches = [
            [self._decided(output, shares) for output, shares in enumerate(outputs)]
            for outputs in self._values(X)
        ]
        outputs = _joined(batches)
        return np.column_stack(outputs) if self.outputs_2d_ else outputs[0]

    @answering
    def predict_proba(self, X: Any) -> Floats | list[Floats]:
        """Each class's part of each query's vote.

        Parameters
        ----------
        X : array-like, sparse matrix or tensor of shape (n_queries, n_features), or None
            The queries. With None they are the fitted rows, and none is its own neighbour.

        Returns
        -------
        ndarray of shape (n_queries, n_classes)
            Its columns follow `classes_`. With several outputs, a list with an array for each.
        """
        outputs = _joined(list(self._values(X)))
        return outputs if self.outputs_2d_ else outputs[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _label_at_once(self, X: Any) -> NDArray[Any] | None:
        """The prediction for one row, where there is a short way to it."""
        return None

    def _decided(self, output: int, shares: Floats) -> NDArray[Any]:
        return self._labels[output][shares.argmax(axis=1)]

    def _without_weightless_classes(
        self, labels: list[NDArray[Any]], codes: list[Ints], weights: Floats
    ) -> Floats:
        """The rows' weights, with 0 for those of a class of weight 0."""
        for asked, names, coded in zip(self._asked(len(codes)), labels, codes, strict=True):
            if isinstance(asked, dict):
                weights = weights * np.not_equal(_named_weights(asked, names), 0)[coded]
        return weights

    def _weigh_classes(self, labels: list[NDArray[Any]]) -> None:
        outputs = zip(self._asked(len(labels)), labels, self._outputs, strict=True)
        self._class_weights = [_class_weights(*each, self._row_weights) for each in outputs]
        self._labels = labels
        self.outputs_2d_ = len(labels) > 1
        self.classes_ = labels if self.outputs_2d_ else labels[0]

    def _admit(self, names: Sequence[ArrayLike]) -> list[NDArray[Any]]:
        """Each output's labels with these among them. The stored rows' codes move to suit."""
        known = self._labels
        with refusing("Give labels of the kind that fit was given.", TypeError):
            labels = [unique_labels(*pair) for pair in zip(known, names, strict=True)]
        self._outputs = [
            codes if len(old) == len(new) else np.searchsorted(new, old)[codes]
            for codes, old, new in zip(self._outputs, known, labels, strict=True)
        ]
        return labels

    def _asked(self, n_outputs: int) -> list[ClassWeight]:
        """`class_weight`, for each output."""
        if not isinstance(self.class_weight, list):
            return [self.class_weight] * n_outputs
        if len(self.class_weight) != n_outputs:
            raise NearkinError(
                f"class_weight is a list of {len(self.class_weight)}, but y has {n_outputs} "
                "outputs. Give one dict for each output."
            )
        return list(self.class_weight)

    def _tasks(self) -> list[tuple[Task, tuple[float, ...] | None]]:
        pairs = zip(self._labels, self._class_weights, strict=True)
        return [(Classification(len(labels)), weights) for labels, weights in pairs]


@dataclass(repr=False, eq=False, kw_only=True)
class KNeighborsClassifier(Classifier, VotingEstimator):
    """Predict classes by a vote of the nearest rows.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many rows vote.
    weights : "uniform", "distance", "gaussian" or callable, default="uniform"
        A row at distance d votes 1, 1/d or exp(-(d/h)²/2). Under "distance", exact matches take the
        whole vote. A function maps an array of distances to as many weights. None is "uniform".
    bandwidth : float, default=0.5
        The Gaussian's h, as a multiple of the query's k-th distance.
    ties : {"first", "fair"}, default="first"
        "first" takes the first rows of a tie at the k-th distance, and gives a level vote to the
        first label. "fair" shares the places left among the whole tie, and gives a level vote to
        the nearer class, then the commoner: the order of the rows then changes no prediction.
    class_weight : dict, list of dicts or "balanced", optional
        Multiplies the votes for each label; a list has a dict for each output. "balanced" gives
        every class the same total weight. The rows of a class of weight 0 are absent.
    metric : str or callable, default="minkowski"
        Any of scikit-learn's names, "precomputed", or a function of two rows.
    p : float, default=2
        The Minkowski power: 1 is Manhattan and 2 is Euclidean.
    metric_params : dict, optional
        Keyword arguments for the metric.
    n_jobs : int, optional
        The number of threads. By default all cores.
    engine : str, default="auto"
        How to search, as in `Index`. It changes no answer.
    device : str or torch.device, optional
        Where to search, such as "cuda". By default, where `X` is. It changes no answer.
    algorithm : str, default="auto"
        Accepted for scikit-learn's sake, and ignored.
    leaf_size : int, default=30
        Accepted for scikit-learn's sake, and ignored.

    Attributes
    ----------
    classes_ : ndarray, or a list with one for each output
        The sorted labels, which name the columns of `predict_proba`.
    outputs_2d_ : bool
        Whether there are several outputs.

    Examples
    --------
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [2], [9]], ["low", "low", "mid", "high"])
    >>> model.predict([[0.5]])
    array(['low'], dtype='<U4')
    """

    class_weight: ClassWeight | list[dict[Any, float]] = None

    def _label_at_once(self, X: Any) -> NDArray[Any] | None:
        """A simple majority. The general vote would take several times as long as the search."""
        is_simple = (
            self.__sklearn_is_fitted__()
            and (self.weights, self.ties, self._class_weights) == ("uniform", "first", [None])
            and type(self.bandwidth) is float
            and 0 < self.bandwidth < np.inf
            and self._is_plain(X)
        )
        if not (is_simple and (found := unchecked(self._index, X, self.n_neighbors))):
            return None
        rows = found[1][0]
        counts = self._row_weights[rows]
        shares = np.bincount(self._outputs[0][rows], counts) / counts.cumsum()[-1]
        winner = shares.argmax()
        return self._labels[0][winner : winner + 1].copy()

    def _restore(self, version: int) -> None:
        if version == 1 and (outputs := self.__dict__.pop("_classes", None)):
            self._labels = [each.labels for each in outputs]
            self._class_weights = [each.weights for each in outputs]


def _coded_outputs(y: NDArray[Any]) -> list[tuple[NDArray[Any], Ints]]:
    """Each output's sorted labels, and each row's place among them."""
    if y.shape[1:] == (1,):
        y = column_or_1d(y, warn=True)
    try:
        with refusing("Give y as strings or whole numbers, or use KNeighborsRegressor."):
            check_classification_targets(y)
        return [np.unique(column, return_inverse=True) for column in y.reshape(len(y), -1).T]
    except TypeError as error:
        raise NearkinError(
            f"The labels in y cannot be sorted ({error}). "
            "Drop the rows with no label, and make the rest all strings or all whole numbers."
        ) from error


def _class_weights(
    asked: ClassWeight, labels: NDArray[Any], codes: Ints, sample_weights: Floats
) -> tuple[float, ...] | None:
    if asked is None:
        return None
    if asked == "balanced":
        totals = np.bincount(codes, sample_weights, len(labels))
        fair_total = totals.sum() / max(1, np.count_nonzero(totals))
        return tuple(np.divide(fair_total, totals, out=np.zeros_like(totals), where=totals > 0))
    return _named_weights(asked, labels)


def _named_weights(asked: dict[Any, float], labels: NDArray[Any]) -> tuple[float, ...]:
    known = labels.tolist()
    unknown, unweighted = asked.keys() - known, known - asked.keys()
    # A fold may lack a rare class, so a spare key is a mistake only when a class has no key.
    if unknown and unweighted:
        raise NearkinError(
            f"class_weight names {listing(sorted(unknown, key=str))}, which y does not hold. "
            f"Use the labels of y: {listing(known)}."
        )
    weights = [asked.get(label, 1.0) for label in known]
    return tuple(checked_weights(weights, len(known), "class_weight"))


def _joined(batches: list[list[NDArray[Any]]]) -> list[NDArray[Any]]:
    """From an array for each batch and output, to an array for each output."""
    if len(batches) == 1:
        return batches[0]
    return [np.concatenate(parts) for parts in zip(*batches, strict=True)]
