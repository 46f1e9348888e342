"""Exact k-nearest-neighbour learning on tables and text.

Each public name is imported on first use, so `nearkin --help` loads no numerical library and
`Index` loads no frame library. Whatever is not listed here is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nearkin.errors import NearkinError
from nearkin.pickles import accept_old_names

if TYPE_CHECKING:
    from nearkin.estimators import (
        KNeighborsClassifier,
        KNeighborsRegressor,
        KNeighborsTransformer,
        NearestNeighbors,
    )
    from nearkin.estimators.auto import AutoKNNClassifier, AutoKNNRegressor
    from nearkin.estimators.search_cv import NeighborsSearchCV
    from nearkin.learn.selection import CorrelationSelector, PValueSelector
    from nearkin.model import Model, load, train
    from nearkin.model.auditing import audit
    from nearkin.reading import read
    from nearkin.search import Index

_HOMES = {
    "AutoKNNClassifier": "nearkin.estimators.auto",
    "AutoKNNRegressor": "nearkin.estimators.auto",
    "CorrelationSelector": "nearkin.learn.selection",
    "Index": "nearkin.search",
    "KNeighborsClassifier": "nearkin.estimators",
    "KNeighborsRegressor": "nearkin.estimators",
    "KNeighborsTransformer": "nearkin.estimators",
    "Model": "nearkin.model",
    "NearestNeighbors": "nearkin.estimators",
    "NeighborsSearchCV": "nearkin.estimators.search_cv",
    "PValueSelector": "nearkin.learn.selection",
    "audit": "nearkin.model.auditing",
    "load": "nearkin.model",
    "read": "nearkin.reading",
    "train": "nearkin.model",
}

__all__ = [
    "AutoKNNClassifier",
    "AutoKNNRegressor",
    "CorrelationSelector",
    "Index",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "Model",
    "NearestNeighbors",
    "NearkinError",
    "NeighborsSearchCV",
    "PValueSelector",
    "audit",
    "load",
    "read",
    "train",
]

accept_old_names()


def __getattr__(name: str) -> Any:
    if name == "cluster":
        return import_module("nearkin.cluster")
    if name not in _HOMES:
        raise AttributeError(f"module 'nearkin' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__
