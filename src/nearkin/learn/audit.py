"""Signs that a row is wrong, from the votes on it and the distances around it."""

import numpy as np

from nearkin.learn.arrays import Floats, are_classes
from nearkin.learn.scores import Outcomes


def label_doubts(outcomes: Outcomes) -> Floats:
    """From 0 to 1: how firmly a row's neighbours speak against its label.

    Above one half, they chose another class, or a number far off for how well they agree.
    """
    if are_classes(outcomes.truth):
        # A hard row splits the vote, while a wrong label loses to one clear winner.
        against = np.where(
            outcomes.right, 0, outcomes.winning_share * (1 - outcomes.true_share) ** 4
        )
        return np.where(outcomes.right, (1 - outcomes.true_share) / 2, (1 + against) / 2)
    errors = np.abs(outcomes.truth - outcomes.predicted)
    usual = 2 * (outcomes.spread + errors.mean())
    return np.divide(errors, errors + usual, out=np.zeros_like(errors), where=errors > 0)
