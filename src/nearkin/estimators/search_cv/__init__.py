"""A search over parameters in which settings that can share work do share it.

`plan` sorts the settings by what they have in common. `fold` fits and scores them on one split,
through the fitted stand-ins of `sharing`, which any scorer takes for the real thing. `search` is
scikit-learn's interface around them.
"""

from nearkin.estimators.search_cv.search import NeighborsSearchCV

__all__ = ["NeighborsSearchCV"]
