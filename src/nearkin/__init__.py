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
        LocalOutlierFactor,
        NearestNeighbors,
        RadiusNeighborsClassifier,
        RadiusNeighborsRegressor,
        RadiusNeighborsTransformer,
        kneighbors_graph,
        radius_neighbors_graph,
    )
    from nearkin.estimators.auto import AutoKNNClassifier, AutoKNNRegressor
    from nearkin.estimators.imputer import KNNImputer
    from nearkin.estimators.search_cv import NeighborsSearchCV
    from nearkin.learn.selection import CorrelationSelector, PValueSelector
    from nearkin.matching import dedupe, match
    from nearkin.model import Model, load, train
    from nearkin.model.auditing import audit
    from nearkin.reading import read
    from nearkin.search import Index
    from nearkin.unlabelled import impute, outliers, similar

_HOMES = {
    "AutoKNNClassifier": "nearkin.estimators.auto",
    "AutoKNNRegressor": "nearkin.estimators.auto",
    "CorrelationSelector": "nearkin.learn.selection",
    "Index": "nearkin.search",
    "KNNImputer": "nearkin.estimators.imputer",
    "KNeighborsClassifier": "nearkin.estimators",
    "KNeighborsRegressor": "nearkin.estimators",
    "KNeighborsTransformer": "nearkin.estimators",
    "LocalOutlierFactor": "nearkin.estimators",
    "Model": "nearkin.model",
    "NearestNeighbors": "nearkin.estimators",
    "NeighborsSearchCV": "nearkin.estimators.search_cv",
    "PValueSelector": "nearkin.learn.selection",
    "RadiusNeighborsClassifier": "nearkin.estimators",
    "RadiusNeighborsRegressor": "nearkin.estimators",
    "RadiusNeighborsTransformer": "nearkin.estimators",
    "audit": "nearkin.model.auditing",
    "dedupe": "nearkin.matching",
    "impute": "nearkin.unlabelled",
    "kneighbors_graph": "nearkin.estimators",
    "load": "nearkin.model",
    "match": "nearkin.matching",
    "outliers": "nearkin.unlabelled",
    "radius_neighbors_graph": "nearkin.estimators",
    "read": "nearkin.reading",
    "similar": "nearkin.unlabelled",
    "train": "nearkin.model",
}

__all__ = [
    "AutoKNNClassifier",
    "AutoKNNRegressor",
    "CorrelationSelector",
    "Index",
    "KNNImputer",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "LocalOutlierFactor",
    "Model",
    "NearestNeighbors",
    "NearkinError",
    "NeighborsSearchCV",
    "PValueSelector",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer",
    "audit",
    "dedupe",
    "impute",
    "kneighbors_graph",
    "load",
    "match",
    "outliers",
    "radius_neighbors_graph",
    "read",
    "similar",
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
