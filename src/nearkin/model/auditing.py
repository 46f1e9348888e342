"""The audit: likely wrong labels, copies, outliers, and columns that leak the target."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from nearkin.learn.arrays import Floats, Ints
from nearkin.learn.audit import LIKELY_WRONG, near_copies, nonconformity
from nearkin.learn.outcomes import Outcomes
from nearkin.learn.splits import Fold, grouped_folds
from nearkin.model.dataset import Dataset, LabelledDataset
from nearkin.model.options import (
    Distance,
    FitOptions,
    Goal,
    Roles,
    TaskName,
    core_limit,
    listed,
    read_options,
)
from nearkin.model.outlier_scores import score_outliers
from nearkin.model.predictor import Predictor
from nearkin.model.roles import columns_wanted, row_ids
from nearkin.model.state import State
from nearkin.model.table_index import TableIndex
from nearkin.model.targets import Target
from nearkin.model.training.fitting import ROWS_TO_VALIDATE_LEARNING, fit
from nearkin.model.training.leakage import leaks
from nearkin.model.training.parallel import run_fits
from nearkin.model.training.preparation import TrainingData
from nearkin.model.training.validation import splittable_groups
from nearkin.reading import Kind, Output, Table, as_output, check_output, read_table
from nearkin.spelling import warn

_FOLDS = 5
# Half of so many rows teach a distance as much as all would, so each half's fit serves two folds.
_FEWEST_GROUPS_TO_SHARE_FITS = 100_000
_MOST_ROWS_IN_REPORT = 50_000


@dataclass(frozen=True)
class Audit:
    """`rows` has a line for each row that was looked at, and the properties rank the findings.

    Its columns are `id`, `label`, `label_doubt`, `likely_wrong`, `suggested`, `duplicate_of` (an
    earlier row), `exact_copy`, `clashes` (a copy has another label), `outlier` and `isolation`. A
    row that no vote judged has no doubt.
    """

    rows: pl.DataFrame
    leaks: tuple[str, ...]

    @property
    def wrong_labels(self) -> pl.DataFrame:
        likely = self.rows.filter("likely_wrong")
        return likely.sort("label_doubt", descending=True, maintain_order=True)

    @property
    def copies(self) -> pl.DataFrame:
        return self.rows.filter("exact_copy")

    @property
    def near_copies(self) -> pl.DataFrame:
        return self.rows.filter(pl.col("duplicate_of").is_not_null(), ~pl.col("exact_copy"))

    @property
    def clashes(self) -> pl.DataFrame:
        return self.rows.filter("clashes")

    @property
    def outliers(self) -> pl.DataFrame:
        return self.rows.filter("outlier").sort("isolation", descending=True, maintain_order=True)

    def findings(self, most: int) -> dict[str, Any]:
        """For JSON: how many there are of each kind, and the first few."""
        kinds = "wrong_labels", "copies", "near_copies", "clashes", "outliers"
        found = {kind: getattr(self, kind) for kind in kinds}
        listed = {
            k: {"count": len(rows), "first": rows[:most].to_dicts()} for k, rows in found.items()
        }
        return {"rows": len(self.rows), **listed, "leaks": self.leaks}


def audit(
    data: Any,
    target: str | None = None,
    *,
    task: TaskName | None = None,
    bins: str | Iterable[float] | None = None,
    labels: str | Iterable[str] | None = None,
    multi_label: str | None = None,
    drop: str | Iterable[str] | None = None,
    features: str | Iterable[str] | None = None,
    id_column: str | None = None,
    sample_weight: str | None = None,
    kind: Mapping[str, Kind] | None = None,
    distance: Distance = "auto",
    seed: int = 0,
    threads: int | None = None,
    output: Output = "polars",
    **reading: Any,
) -> Any:
    """A frame with a line for each row: how doubtful its label is, its copies, and how odd it is.

    Parameters
    ----------
    data, target, task, bins, labels, multi_label, drop, features, id_column, sample_weight, kind
        As in `nearkin.train`.
    distance : {"auto", "plain", "learned"}
        "plain" is quicker, and "auto" finds more wrong labels.
    seed : int
        Fixes the folds and all other chance.
    threads : int, optional
        Use at most this many cores.
    output : {"polars", "pandas"}
        The kind of frame to return. A pandas frame has the index of `data`.
    **reading
        The other keywords of `nearkin.read`.

    Examples
    --------
    >>> import nearkin
    >>> grams = [*range(10, 30), *range(150, 170), 12.5]
    >>> fruit = {"grams": grams, "fruit": ["plum"] * 20 + ["pear"] * 21}
    >>> found = nearkin.audit(fruit, "fruit", distance="plain")
    >>> found.filter("likely_wrong").select("id", "label", "suggested").rows()
    [(40, 'pear', 'plum')]
    """
    check_output(output)
    goal = Goal.of(target, task, bins, labels, multi_label=multi_label)
    roles = Roles(listed(drop), listed(features), id_column, sample_weight)
    options, wanted = FitOptions(distance=distance, seed=seed), partial(columns_wanted, goal, roles)
    with core_limit(threads):
        table = read_table(data, read_options(reading, audit), kinds=kind, wanted=wanted)
        found = audit_table(table, goal, roles, options)
    warn(doubt.message for doubt in table.doubts)
    warn(f"The column {name!r} alone nearly gives the target away." for name in found.leaks)
    return as_output(found.rows, output, data, table=table)


def audit_table(table: Table, goal: Goal, roles: Roles, options: FitOptions) -> Audit:
    """Audit every row. Each label is judged by a model that has seen neither it nor its copies."""
    data = TrainingData.of(table, goal, roles, options)
    dataset, task = data.dataset, data.dataset.task
    groups = splittable_groups(dataset, options)
    shares_fits = len(np.unique(groups)) >= _FEWEST_GROUPS_TO_SHARE_FITS
    folds = grouped_folds(groups, task, dataset.targets, 4 if shares_fits else _FOLDS, options.seed)
    sets = [folds[:2], folds[2:]] if shares_fits else [[fold] for fold in folds]
    by_set = run_fits([partial(_judge, dataset, each, options) for each in sets])
    parts, apart = zip(*chain.from_iterable(by_set), strict=True)
    judged = dataset.ids.gather(np.concatenate([fold.test for fold in folds]))
    doubts = np.concatenate(apart) if task.doubts_by_distance else None
    found = _audit(dataset, data.target, judged, Outcomes.joined(parts), doubts, options.seed)
    everyone = row_ids(table, roles.id_column, np.arange(len(table.values))).to_frame("id")
    return Audit(everyone.join(found.rows, on="id", how="left", maintain_order="left"), found.leaks)


def audit_model(state: State) -> Audit:
    """Audit a model's stored rows, or a sample. Only those that validation scored have a doubt."""
    rows = np.sort(np.random.default_rng(0).permutation(len(state.ids))[:_MOST_ROWS_IN_REPORT])
    voters, held_out = state.predictor.voters.take(rows), state.held_out
    dataset = Dataset.of(
        state.features[rows], state.texts, ids=state.ids[rows], weights=voters.weights
    )
    own = np.arange(0 if state.summary.split.is_test else len(held_out.rows))
    judged, outcomes = state.ids.gather(held_out.rows[own]), held_out.calibration.outcomes.take(own)
    labelled = dataset.labelled(voters.task, voters.targets, None)
    return _audit(labelled, state.target, judged, outcomes)


def _judge(
    dataset: LabelledDataset, folds: Sequence[Fold], options: FitOptions
) -> list[tuple[Outcomes, Floats | None]]:
    """One fit, on the rows that none of the folds tests. A fold's other rows are only stored."""
    fitted = reduce(np.intersect1d, [fold.train for fold in folds])
    shared, found = fit(dataset.take(fitted), options, ROWS_TO_VALIDATE_LEARNING).predictor, []
    for fold in folds:
        predictor, unseen = shared, dataset.take(fold.test)
        if len(rows := np.setdiff1d(fold.train, fitted)):
            predictor = shared.plus(
                dataset.features[rows], dataset.targets[rows], dataset.weights[rows]
            )
        outcomes = predictor.outcomes(unseen.features, unseen.targets).without_probabilities()
        apart = _nonconformity(predictor, unseen) if dataset.task.doubts_by_distance else None
        found.append((outcomes, apart))
    return found


def _nonconformity(predictor: Predictor, unseen: LabelledDataset) -> Floats:
    total, classes = np.zeros(len(unseen)), predictor.voters.targets
    for view in predictor.views:
        points = view.space.points(unseen.features)
        total += view.part * nonconformity(view.table.index, classes, points, unseen.targets)
    return total


def _audit(
    dataset: LabelledDataset,
    target: Target,
    judged: pl.Series,
    outcomes: Outcomes,
    doubts: Floats | None = None,
    seed: int = 0,
) -> Audit:
    """The vote says which labels are likely wrong, and ranks them too unless given `doubts`."""
    by_vote = dataset.task.label_doubts(outcomes) if len(judged) else np.zeros(0)
    findings = pl.DataFrame(
        {
            "id": judged,
            "label_doubt": by_vote if doubts is None else doubts,
            "likely_wrong": by_vote >= LIKELY_WRONG,
            "suggested": target.named(outcomes.predicted),
        }
    )
    rows = pl.DataFrame({"id": dataset.ids, "label": target.named(dataset.targets)})
    rows = rows.join(findings, on="id", how="left", maintain_order="left")
    clashes = pl.col("label").n_unique().over(pl.lit(pl.Series(dataset.copies))) > 1
    rows = rows.hstack(_likenesses(dataset, seed)).with_columns(clashes=clashes)
    return Audit(rows, tuple(leak.column for leak in leaks(dataset)))


def _likenesses(dataset: Dataset, seed: int) -> pl.DataFrame:
    """Copies and outliers, under the plain distance: a learned one overlooks columns on purpose."""
    _, firsts, kinds = np.unique(dataset.copies, return_index=True, return_inverse=True)
    distinct = dataset.features[firsts]
    table = TableIndex.fit(distinct, dataset.texts).unclipped(distinct)
    nearest, is_near_copy = near_copies(table.index, table.points)
    outliers, _ = score_outliers(dataset, seed)

    rows = np.arange(len(dataset))
    is_copy = firsts[kinds] < rows
    alike: Ints = np.where(is_copy, firsts[kinds], firsts[nearest][kinds])
    has_original = is_copy | (is_near_copy[kinds] & (alike < rows))
    if dataset.near_copies is not None:  # These are found even where every row has several.
        _, earliest, sets = np.unique(dataset.near_copies, return_index=True, return_inverse=True)
        alike = np.where(has_original, alike, earliest[sets])
        has_original = alike < rows
    return pl.DataFrame(
        {
            "duplicate_of": dataset.ids.gather(alike).scatter(np.flatnonzero(~has_original), None),
            "exact_copy": is_copy,
            "outlier": outliers.flagged,
            "isolation": outliers.scores,
        }
    )
