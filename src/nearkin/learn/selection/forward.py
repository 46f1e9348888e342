"""Forward selection: add the column that most improves the neighbours' own vote, and repeat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearkin.learn.arrays import Floats
from nearkin.learn.inner_cv import InnerCV
from nearkin.learn.scores import Score
from nearkin.learn.tuning import CVScore, simplest_best, try_rules
from nearkin.learn.voting import Rule

# Two columns may help only together, so the search goes on for this many steps without a gain.
_PATIENCE = 3
# After the first step, only this many of the most promising columns are tried at each.
_SHORTLIST = 16


@dataclass(frozen=True)
class Step(CVScore):
    """The score of these blocks, the last of which was added at this step."""

    chosen: tuple[int, ...]


def select_forward(blocks: Sequence[Floats], cv: InnerCV, score: Score) -> list[Step]:
    """The steps up to the fewest blocks that do as well as any number that was tried."""
    k = max(1, round(len(blocks[0]) ** 0.5))
    rules = [Rule(k), Rule(k, "gaussian", 0.33)]

    def attempt(chosen: tuple[int, ...]) -> Step:
        found = cv.search(np.hstack([blocks[each] for each in chosen]), "euclidean", k)
        best = max(try_rules(cv, found, rules, score), key=lambda trial: trial.gain)
        return Step(best.gain, best.losses, chosen)

    steps: list[Step] = []
    waiting = list(range(len(blocks)))
    while waiting and (not steps or len(steps) - np.argmax([s.gain for s in steps]) <= _PATIENCE):
        chosen, tried = (steps[-1].chosen, _SHORTLIST) if steps else ((), len(waiting))
        attempts = [attempt((*chosen, block)) for block in waiting[:tried]]
        attempts.sort(key=lambda step: -step.gain)
        steps.append(attempts[0])
        # The worst few go to the back of the queue, so that every block gets another turn.
        ranked = [step.chosen[-1] for step in attempts[1:]]
        kept = _SHORTLIST * 3 // 4 if len(steps) > 1 else len(ranked)
        waiting = ranked[:kept] + waiting[tried:] + ranked[kept:]
    return steps[: len(simplest_best(steps).chosen)]
