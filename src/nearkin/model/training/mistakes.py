"""The worst mistakes of validation, and who voted for them while the fold's model still exists."""

import numpy as np
import polars as pl

from nearkin.learn.arrays import Ints
from nearkin.learn.outcomes import Outcomes
from nearkin.learn.tasks import Task
from nearkin.model.held_out import MOST_VOTERS, LeadingVoters
from nearkin.model.prediction.voter_table import voter_tables
from nearkin.model.predictor import Predictor

_WORST_ROWS = 12


def worst_first(task: Task, outcomes: Outcomes) -> Ints:
    """A row's rank goes by its own outcome alone, so the worst of all are their folds' worst."""
    return np.lexsort((-outcomes.confidence, -task.mistake_sizes(outcomes), outcomes.right))


def count_worst(outcomes: Outcomes) -> int:
    return min(_WORST_ROWS, int((~outcomes.right).sum()))


def voters_of_worst(
    predictor: Predictor, inputs: pl.DataFrame, outcomes: Outcomes, stored: Ints
) -> LeadingVoters:
    """A line for each input, blank but for the worst. `stored` numbers the predictor's rows."""
    worst = worst_first(predictor.voters.task, outcomes)[: count_worst(outcomes)]
    found = LeadingVoters.blank(len(inputs))
    for span, _, table in voter_tables(predictor, inputs[worst], None):
        np.add.at(found.counts, worst[span][table.queries], 1)
        leading = table.leading(MOST_VOTERS)
        cells = worst[span][leading.queries], leading.ranks
        found.rows[cells], found.shares[cells] = stored[leading.rows], leading.shares
    return found
