"""Choosing columns by their relation to the target, as scikit-learn transformers.

Both selectors judge *terms*: a column, or a group of columns that stand or fall together. `design`
holds the terms and their linear algebra, and is the one place that deals with constant and
collinear columns. `least_squares` and `likelihood` are the two tests of backward elimination.
"""

from nearkin.learn.selection.correlation import CorrelationSelector
from nearkin.learn.selection.pvalue import PValueSelector

__all__ = ["CorrelationSelector", "PValueSelector"]
