"""The scikit-learn classes. `auto` and `search_cv` are imported only when they are asked for.

Of the drop-in replacements, `base` stores rows and searches them, and `voting` has the neighbours
vote. The four public classes add only what is their own. Each is a dataclass, because
scikit-learn wants a constructor that lists every parameter and does nothing but store them.
"""

from nearkin.estimators.classifier import KNeighborsClassifier
from nearkin.estimators.regressor import KNeighborsRegressor
from nearkin.estimators.unsupervised import KNeighborsTransformer, NearestNeighbors

__all__ = [
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "NearestNeighbors",
]
