"""`retrain`: training again on a model's own rows, as they have been corrected."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nearkin.errors import NearkinError, listing
from nearkin.model.dataset import Dataset
from nearkin.model.decisions import Decisions
from nearkin.model.editing.edits import Edited
from nearkin.model.options import FitOptions
from nearkin.model.roles import Provenance
from nearkin.model.state import State
from nearkin.model.training.assembly import fit_and_score
from nearkin.model.training.preparation import TrainingData, labelled, with_embedding
from nearkin.reading import Doubt

_SPLIT_BY = "the group", "the time"
_UNRECORDED = (
    "The release that trained this model did not record its options. Its objective, distance, k, "
    "ties and selection are taken from its summary. Any other setting was tuned afresh."
)
_UNTESTED = "The model does not hold the rows of its --test data, so these scores are from folds."


@dataclass(frozen=True)
class Retrain:
    """An edit of everything but the rows and their ids."""

    def apply(self, state: State) -> Edited:
        options = replace(state.recipe.options, device=state.device)
        data = _training_data(state, options)
        # A folder may have moved, and one that is in use has been found already.
        in_use = [each.embedding.name for each in state.predictor.embedded]
        options = with_embedding(options, in_use[0] if in_use else state.recipe.embed, data.dataset)
        new = fit_and_score(data, None, options)
        return Edited(new, [], tuple(doubt.message for doubt in data.doubts))


def _training_data(state: State, options: FitOptions) -> TrainingData:
    summary, voters, splitting = state.summary, state.predictor.voters, state.recipe.splitting
    unused = {n: why for n, why in summary.unused_columns.items() if n not in state.features}
    _check_splittable(state, unused)
    rows = Dataset.of(
        state.features.rechunk(),
        state.texts,
        ids=state.ids,
        weights=voters.weights,
        groups=splitting.groups,
        times=splitting.times,
        scope=state.predictor.scope,
    )
    target, targets = state.target.restricted(voters.targets)
    stored = state.target.decisions(voters.task.policy)
    decisions = _among(stored, target.names)
    dataset = labelled(rows, target, targets, state.amounts, decisions, options)
    everyone = np.arange(len(rows))
    provenance = Provenance(
        everyone, state.places, state.row_rules, splitting, 0, 0, unused, pl.DataFrame()
    )
    doubts = [_UNRECORDED] * (not state.recipe.is_recorded) + [_UNTESTED] * summary.split.is_test
    if (stored.threshold, stored.costs or ()) != (decisions.threshold, decisions.costs):
        doubts.append("A threshold or a cost was for a class that has no rows left, and has gone.")
    return TrainingData(
        state.layout, target, dataset, provenance, (), tuple(Doubt(None, each) for each in doubts)
    )


def _check_splittable(state: State, unused: dict[str, str]) -> None:
    """Random folds in the place of groups or times would flatter the score."""
    split = state.summary.split
    was_split = split.kind == "time" or "each group" in split.description
    if was_split and not state.recipe.splitting.series:
        columns = listing(name for name, why in unused.items() if why in _SPLIT_BY)
        flag = "--time" if split.kind == "time" else "--group"
        raise NearkinError(
            f"The release that trained this model did not keep its {flag} column {columns}. "
            f"Write its rows with `nearkin export`, add that column, and train with {flag}."
        )


def _among(decisions: Decisions, classes: list[str]) -> Decisions:
    """Without what they say of classes that no longer have any row."""
    costs = tuple(each for each in decisions.costs or () if {*each[:2]} <= {*classes})
    if decisions.positive in (None, *classes):
        return replace(decisions, costs=costs)
    return Decisions(costs=costs)
