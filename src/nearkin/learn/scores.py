"""Scores of predictions against the truth, and how far another sample would move them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import scipy

from nearkin.learn.arrays import Floats, Ints
from nearkin.learn.outcomes import Outcomes

ScoreName: TypeAlias = Literal[
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "micro_f1",
    "log_loss",
    "roc_auc",
    "brier",
    "average_precision",
    "cost",
    "quadratic_kappa",
    "r2",
    "rmse",
    "mae",
]

CONFIDENCE = 0.95
_RESAMPLES = 200


@dataclass(frozen=True)
class Score:
    """`of` gives the score, and `losses` each row's part in it, higher for worse.

    A rate is a share of the rows, from 0 to 1. A `balanced` score counts every class alike. One
    that `ranks` asks only for the order of the probabilities. A score that is `coarse` moves only
    when a row crosses over, so tuning steadies it with the Brier score.
    """

    of: Callable[[Outcomes], float]
    losses: Callable[[Outcomes], Floats]
    higher_is_better: bool = True
    is_rate: bool = False
    balanced: bool = False
    ranks: bool = False
    coarse: bool = False
    is_mean: bool = False

    @classmethod
    def mean_of(cls, losses: Callable[[Outcomes], Floats], **traits: Any) -> Self:
        """The mean loss or, if higher is better, 1 minus that.

        A score that is no mean of rows becomes one when each row's loss is its influence on it.
        """
        higher = traits.get("higher_is_better", True)

        def of(outcomes: Outcomes) -> float:
            mean = float(losses(outcomes).mean())
            value = 1 - mean if higher else mean
            return min(max(value, 0.0), 1.0) if traits.get("is_rate") else value

        return cls(of, losses, is_mean=True, **traits)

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
    return -np.log(outcomes.true_probability)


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
    "accuracy": Score(lambda o: float(o.right.mean()), _misses, is_rate=True, coarse=True),
    "balanced_accuracy": Score(
        lambda o: float(1 - _balanced_misses(o).mean()), _balanced_misses, True, True, balanced=True
    ),
    "macro_f1": Score(_macro_f1, _balanced_misses, is_rate=True, balanced=True),
    "log_loss": Score.mean_of(_surprises, higher_is_better=False),
    "r2": Score(_r2, _squared_errors),
    "rmse": Score(lambda o: float(_squared_errors(o).mean() ** 0.5), _squared_errors, False),
    "mae": Score(lambda o: float(_absolute_errors(o).mean()), _absolute_errors, False),
}
"""Those that need nothing but the outcomes. A task may have more."""


def intervals(
    outcomes: Outcomes, scores: Mapping[str, Score], groups: Ints, fresh_rows: int, seed: int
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
    losses = {name: score.losses(outcomes) for name, score in scores.items() if score.is_mean}
    light, resampled = outcomes.without_probabilities(), []
    for _ in range(_RESAMPLES):
        draws = np.bincount(rng.integers(len(sizes), size=len(sizes)), minlength=len(sizes))
        drawn = light.take(picked := np.repeat(rows, draws[members]))
        resampled.append(
            {n: losses[n][picked].mean() if n in losses else s.of(drawn) for n, s in scores.items()}
        )

    widening = 1 + len(rows) / fresh_rows
    critical = float(scipy.special.stdtrit(max(1, len(sizes) - 1), (1 + CONFIDENCE) / 2))
    found = {}
    for name, score in scores.items():
        value = score.of(outcomes)
        variance = float(np.var([each[name] for each in resampled], ddof=1)) * widening
        if score.is_rate:
            independent = value * (1 - value) / variance if variance > 1e-15 else 0
            found[name] = _wilson(value, independent or len(sizes) / widening, critical)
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
