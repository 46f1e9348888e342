"""The scikit-learn classes. `auto`, `imputer` and `search_cv` are imported only when asked for.

Of the drop-in replacements, `base` stores rows and finds the k nearest, `radius` finds those within
a distance, `donors` those that can fill a gap, and `voting` has them vote. The public classes add
only what is their own. Each is a dataclass, because scikit-learn wants a constructor that lists
every parameter and does nothing but store them.
"""

from nearkin.estimators.classifier import KNeighborsClassifier
from nearkin.estimators.graphs import kneighbors_graph, radius_neighbors_graph
from nearkin.estimators.outlier_factor import LocalOutlierFactor
from nearkin.estimators.radius_voting import RadiusNeighborsClassifier, RadiusNeighborsRegressor
from nearkin.estimators.regressor import KNeighborsRegressor
from nearkin.estimators.unsupervised import (
    KNeighborsTransformer,
    NearestNeighbors,
    RadiusNeighborsTransformer,
)

__all__ = [
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "LocalOutlierFactor",
    "NearestNeighbors",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer",
    "kneighbors_graph",
    "radius_neighbors_graph",
]
