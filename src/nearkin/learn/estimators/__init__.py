"""Drop-in replacements for scikit-learn's neighbour estimators.

`base` stores rows and searches them; `voting` turns a search into ballots and ballots into a vote.
The four public classes add only what is their own. Each is a dataclass, because scikit-learn wants
a constructor that lists every parameter and does nothing but store them.
"""

from nearkin.learn.estimators.classifier import KNeighborsClassifier
from nearkin.learn.estimators.regressor import KNeighborsRegressor
from nearkin.learn.estimators.unsupervised import KNeighborsTransformer, NearestNeighbors

__all__ = [
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "NearestNeighbors",
]
