"""Exact k-nearest-neighbour learning on tables and text.

Each public name is imported on first use, so `nearkin --help` loads no numerical library and
`Index` loads no frame library. Whatever is not listed here is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nearkin.errors import NearkinError

if TYPE_CHECKING:
    from nearkin.learn.estimators import (
        KNeighborsClassifier,
        KNeighborsRegressor,
        KNeighborsTransformer,
        NearestNeighbors,
    )
    from nearkin.learn.search_cv import NeighborsSearchCV
    from nearkin.learn.selection import CorrelationSelector, PValueSelector
    from nearkin.model import load, train
    from nearkin.model.auto import AutoKNNClassifier, AutoKNNRegressor
    from nearkin.reading import read
    from nearkin.search import Index

_HOMES = {
    "AutoKNNClassifier": "nearkin.model.auto",
    "AutoKNNRegressor": "nearkin.model.auto",
    "CorrelationSelector": "nearkin.learn.selection",
    "Index": "nearkin.search",
    "KNeighborsClassifier": "nearkin.learn.estimators",
    "KNeighborsRegressor": "nearkin.learn.estimators",
    "KNeighborsTransformer": "nearkin.learn.estimators",
    "NearestNeighbors": "nearkin.learn.estimators",
    "NeighborsSearchCV": "nearkin.learn.search_cv",
    "PValueSelector": "nearkin.learn.selection",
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
    "NearestNeighbors",
    "NearkinError",
    "NeighborsSearchCV",
    "PValueSelector",
    "load",
    "read",
    "train",
]


def __getattr__(name: str) -> Any:
    if name == "cluster":
        return import_module("nearkin.cluster")
    if name not in _HOMES:
        raise AttributeError(f"module 'nearkin' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__
