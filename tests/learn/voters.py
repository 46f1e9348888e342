import numpy as np

from nearkin.learn.tasks import Classification, Regression
from nearkin.learn.voters import Voters


def voters_of(targets, weights=None, ties="fair", n_classes=3):
    """Whole numbers are classes."""
    task = Classification(n_classes) if targets.dtype.kind == "i" else Regression()
    return Voters(task, targets, np.ones(len(targets)) if weights is None else weights, ties)
