"""Which settings of a grid can share which work."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from nearkin.estimators import KNeighborsClassifier, KNeighborsRegressor

VOTE_PARAMETERS = frozenset({"n_neighbors", "weights", "bandwidth"})
"""Those that `fit` only checks."""


@dataclass(frozen=True)
class Setting:
    """One point of the grid. Settings with an equal key can share the work that it is named for."""

    number: int
    model: BaseEstimator
    """Unfitted, with the setting's parameters."""
    preparation: Hashable
    search: Hashable
    fit: Hashable

    @classmethod
    def of(cls, number: int, estimator: BaseEstimator, parameters: dict[str, Any]) -> Self:
        model = configured(estimator, parameters)
        if not can_share(model):
            return cls(number, model, number, number, number)
        last, prefix = None, ""
        if isinstance(model, Pipeline):
            last = model.steps[-1][0]
            prefix = f"{last}__"
        own = {name for name in parameters if name == last or name.startswith(prefix)}
        fitted = own - {prefix + name for name in VOTE_PARAMETERS}
        parts = parameters.keys() - own, fitted - {f"{prefix}class_weight"}, fitted
        keys = (frozenset((name, _identity(parameters[name])) for name in part) for part in parts)
        return cls(number, model, *keys)

    @property
    def k(self) -> int:
        """The number of neighbours, or 0 where that is not a count."""
        k = getattr(final_step(self.model), "n_neighbors", 0)
        return int(k) if isinstance(k, Integral) else 0

    @property
    def takes_distances(self) -> bool:
        return get_tags(self.model).input_tags.pairwise


def configured(estimator: BaseEstimator, parameters: dict[str, Any]) -> BaseEstimator:
    # The parameters can be estimators too, and the caller's own must stay unfitted.
    return clone(estimator).set_params(**clone(parameters, safe=False))


def final_step(model: BaseEstimator) -> Any:
    return model.steps[-1][1] if isinstance(model, Pipeline) else model


def can_share(model: BaseEstimator) -> bool:
    # A subclass might use any parameter in fitting.
    return type(final_step(model)) in (KNeighborsClassifier, KNeighborsRegressor)


def grouped(settings: Iterable[Setting], key: Callable[[Setting], Hashable]) -> list[list[Setting]]:
    groups: dict[Hashable, list[Setting]] = {}
    for setting in settings:
        groups.setdefault(key(setting), []).append(setting)
    return list(groups.values())


def _identity(value: object) -> Hashable:
    """Equal only for values that mean the same. `max_df=1` and `max_df=1.0` do not."""
    if isinstance(value, tuple):
        return tuple(map(_identity, value))
    return (type(value), value) if isinstance(value, Hashable) else id(value)
