"""Scores of predictions against the truth, and how far another sample would move them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np
from scipy.special import stdtrit

from nearkin.learn.arrays import Bools, Floats, Ints, Targets

ScoreName: TypeAlias = Literal[
    "accuracy", "balanced_accuracy", "macro_f1", "log_loss", "r2", "rmse", "mae"
]

CONFIDENCE = 0.95
_RESAMPLES = 200
# A class with no voter has a share of 0, and an infinite log loss when it turns out right. So log
# loss is taken after spreading this much of the vote evenly over the classes.
_SMOOTHING = 0.01
_PER_ROW = ("truth", "predicted", "true_share", "winning_share", "spread")


@dataclass(frozen=True)
class Outcomes:
    """For each scored row: the truth, the prediction, and how the vote went.

    Classes have the true and the winning class's shares, and numbers the spread of the voters.
    """

    truth: Targets
    predicted: Targets
    true_share: Floats
    winning_share: Floats
    spread: Floats
    n_classes: int

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        arrays = {name: np.concatenate([getattr(p, name) for p in parts]) for name in _PER_ROW}
        return cls(**arrays, n_classes=max(part.n_classes for part in parts))

    def take(self, rows: Ints) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _PER_ROW})

    @property
    def right(self) -> Bools:
        return self.truth == self.predicted


@dataclass(frozen=True)
class Score:
    """`of` gives the score, and `losses` each row's part in it, higher for worse.

    A rate is a share of the rows, from 0 to 1. A `balanced` score counts every class alike.
    """

    of: Callable[[Outcomes], float]
    losses: Callable[[Outcomes], Floats]
    higher_is_better: bool = True
    is_rate: bool = False
    balanced: bool = False

    def gain(self, outcomes: Outcomes) -> float:
        """The score, signed so that higher is better."""
        return self.of(outcomes) if self.higher_is_better else -self.of(outcomes)


def _misses(outcomes: Outcomes) -> Floats:
    return (~outcomes.right).astype(np.float64)


def _balanced_misses(outcomes: Outcomes) -> Floats:
    sizes = np.bincount(outcomes.truth)
    return _misses(outcomes) * (
        len(outcomes.truth) / np.count_nonzero(sizes) / sizes[outcomes.truth]
    )


def _surprises(outcomes: Outcomes) -> Floats:
    return -np.log((1 - _SMOOTHING) * outcomes.true_share + _SMOOTHING / outcomes.n_classes)


def _absolute_errors(outcomes: Outcomes) -> Floats:
    return np.abs(outcomes.truth - outcomes.predicted)


def _squared_errors(outcomes: Outcomes) -> Floats:
    return _absolute_errors(outcomes) ** 2


def _macro_f1(outcomes: Outcomes) -> float:
    # scikit-learn's `f1_score` spends milliseconds on checks, and tuning calls this in thousands.
    truth, predicted = outcomes.truth, outcomes.predicted
    mentions = np.bincount(np.concatenate([truth, predicted]))
    hits = np.bincount(truth[truth == predicted], minlength=len(mentions))
    return float(np.mean(2 * hits[mentions > 0] / mentions[mentions > 0]))


def _r2(outcomes: Outcomes) -> float:
    error, truth = _squared_errors(outcomes).mean(), outcomes.truth
    # Not by the variance, which rounding leaves just above 0 for equal values.
    return float(1 - error / truth.var() if np.ptp(truth) and truth.var() else error == 0)


SCORES: dict[ScoreName, Score] = {
    "accuracy": Score(lambda o: float(o.right.mean()), _misses, is_rate=True),
    "balanced_accuracy": Score(
        lambda o: float(1 - _balanced_misses(o).mean()), _balanced_misses, True, True, balanced=True
    ),
    "macro_f1": Score(_macro_f1, _balanced_misses, is_rate=True, balanced=True),
    "log_loss": Score(lambda o: float(_surprises(o).mean()), _surprises, higher_is_better=False),
    "r2": Score(_r2, _squared_errors),
    "rmse": Score(lambda o: float(_squared_errors(o).mean() ** 0.5), _squared_errors, False),
    "mae": Score(lambda o: float(_absolute_errors(o).mean()), _absolute_errors, False),
}


def intervals(
    outcomes: Outcomes, names: Sequence[ScoreName], groups: Ints, fresh_rows: int, seed: int
) -> dict[str, tuple[float, float]]:
    """Where each score should fall on `fresh_rows` other rows, with probability `CONFIDENCE`.

    Whole groups are resampled, since the rows of a group are right or wrong together. The spread
    is then widened by the fresh rows' own sampling error: an interval for the long-run score alone
    would miss the score that the user goes on to see far more often than it claims.
    """
    if (groups == groups[0]).all():
        groups = np.arange(len(groups))
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rng = np.random.default_rng(seed)
    rows = np.arange(len(members))
    resampled = []
    for _ in range(_RESAMPLES):
        draws = np.bincount(rng.integers(len(sizes), size=len(sizes)), minlength=len(sizes))
        drawn = outcomes.take(np.repeat(rows, draws[members]))
        resampled.append({name: SCORES[name].of(drawn) for name in names})

    widening = 1 + len(rows) / fresh_rows
    critical = float(stdtrit(max(1, len(sizes) - 1), (1 + CONFIDENCE) / 2))
    found = {}
    for name in names:
        score = SCORES[name]
        value = score.of(outcomes)
        variance = float(np.var([scores[name] for scores in resampled], ddof=1)) * widening
        if score.is_rate:
            independent = value * (1 - value) / variance if variance > 1e-15 else 0
            found[str(name)] = _wilson(value, independent or len(sizes) / widening, critical)
        else:
            low, high = value - critical * variance**0.5, value + critical * variance**0.5
            found[name] = (low, min(high, 1.0)) if score.higher_is_better else (max(low, 0.0), high)
    return found


def _wilson(share: float, trials: float, critical: float) -> tuple[float, float]:
    """Wilson's interval, which stays within 0 and 1 and has width even at a perfect score."""
    pull = critical**2 / trials
    centre = (share + pull / 2) / (1 + pull)
    half = (max(0.0, share * (1 - share)) * pull + pull**2 / 4) ** 0.5 / (1 + pull)
    return max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half))
