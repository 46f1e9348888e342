"""The loss of a soft nearest-neighbour vote, in which a row at distance d counts exp(-d)."""

import numpy as np

from nearkin.learn.arrays import Floats, Singles, Targets, are_classes

# Added to the true class's share, so that a wrong label cannot pull without limit.
_FLOOR = 0.05
# Far past this, exp(-d) would be a denormal float32, on which processors are very slow.
_FARTHEST = 40.0


def soft_vote(
    distances: Singles, truth: Targets, targets: Targets, weights: Floats
) -> tuple[float, Singles]:
    """The weighted loss over the queries, and its derivative by each distance.

    `distances` has a row for each query, and is overwritten. Classes get the log loss of the true
    class's share. Numbers, which should be standardised, get a smooth Huber loss of the mean.
    """
    votes = np.subtract(distances.min(axis=1, keepdims=True), distances, out=distances)
    np.exp(np.maximum(votes, -_FARTHEST, out=votes), out=votes)
    totals = votes.sum(axis=1)
    if are_classes(truth):
        values = (truth[:, None] == targets).astype(votes.dtype)
        means = np.vecdot(votes, values) / totals
        losses, by_mean = -np.log((means + _FLOOR) / (1 + _FLOOR)), -1 / (means + _FLOOR)
    else:
        values = targets.astype(votes.dtype)
        means = votes @ values / totals
        softened = np.sqrt(1 + (means - truth) ** 2)
        losses, by_mean = 2 * (softened - 1), 2 * (means - truth) / softened
    # Moving a row away lowers its vote, which moves the mean away from that row's value.
    votes *= means[:, None] - values
    votes *= (weights * by_mean / totals).astype(votes.dtype)[:, None]
    return float(weights @ losses), votes
