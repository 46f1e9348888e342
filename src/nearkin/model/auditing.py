"""The audit: likely wrong labels, copies, outliers, and columns that leak the target."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from nearkin.encode.frame import FrameEncoder
from nearkin.learn.arrays import Floats, Ints
from nearkin.learn.audit import LIKELY_WRONG, Surroundings, estrangement, label_doubts
from nearkin.learn.scores import Outcomes
from nearkin.learn.splits import Fold, grouped_folds
from nearkin.model.examples import Examples, copy_codes, row_ids, take_examples
from nearkin.model.exams import run_fits
from nearkin.model.fitting import fit
from nearkin.model.leakage import leaks, with_near_copies
from nearkin.model.model import Model
from nearkin.model.options import Choices, Goal, Roles
from nearkin.model.predictor import Predictor
from nearkin.model.target import Target
from nearkin.model.training import check_learnable
from nearkin.model.validation import splittable_groups
from nearkin.reading import Table

_FOLDS = 5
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


def audit_table(table: Table, goal: Goal, roles: Roles, choices: Choices) -> Audit:
    """Audit every row. Each label is judged by a model that has seen neither it nor its copies."""
    target, table = Target.find(table, goal)
    intake = take_examples(table, target, roles)
    check_learnable(intake.examples, target, choices)
    examples = with_near_copies(intake.examples)
    folds = grouped_folds(
        splittable_groups(examples, choices), examples.targets, _FOLDS, choices.seed
    )

    def judge(fold: Fold) -> tuple[Outcomes, Floats]:
        predictor, unseen = (
            fit(examples.take(fold.train), choices).predictor,
            examples.take(fold.test),
        )
        return predictor.outcomes(unseen.features, unseen.targets), _estrangement(predictor, unseen)

    parts, apart = zip(*run_fits([partial(judge, fold) for fold in folds]), strict=True)
    outcomes = Outcomes.joined(parts)
    doubts = np.concatenate(apart) if examples.n_classes else label_doubts(outcomes)
    judged = intake.ids.gather(np.concatenate([fold.test for fold in folds]))
    audit = _audit(examples, intake.ids, target, judged, outcomes, doubts)
    everyone = row_ids(table, roles.id_column, np.arange(len(table.values))).to_frame("id")
    return Audit(everyone.join(audit.rows, on="id", how="left", maintain_order="left"), audit.leaks)


def audit_model(model: Model) -> Audit:
    """Audit a model's stored rows, or a sample. Only those that validation scored have a doubt."""
    known, record = model._knowledge, model._record
    voters = known.predictor.electorate
    texts = tuple(each.name for each in known.layout.columns if each.kind == "text")
    rows = np.sort(np.random.default_rng(0).permutation(len(known.ids))[:_MOST_ROWS_IN_REPORT])
    features = known.features[rows]
    targets, weights = voters.targets[rows], voters.weights[rows]
    examples = Examples(features, texts, voters.n_classes, targets, weights, copy_codes(features))
    own = np.arange(0 if model.summary.split.kind == "test" else len(record.rows))
    judged, outcomes = known.ids.gather(record.rows[own]), record.calibration.outcomes.take(own)
    return _audit(examples, known.ids.gather(rows), known.target, judged, outcomes)


def _estrangement(predictor: Predictor, unseen: Examples) -> Floats:
    total, classes = np.zeros(len(unseen)), predictor.electorate.targets
    for view in predictor.views if unseen.n_classes else ():
        points = view.space.points(unseen.features)
        total += view.part * estrangement(view.index, classes, points, unseen.targets)
    return total


def _audit(
    examples: Examples,
    ids: pl.Series,
    target: Target,
    judged: pl.Series,
    outcomes: Outcomes,
    doubts: Floats | None = None,
) -> Audit:
    """The vote says which labels are likely wrong, and ranks them too unless given `doubts`."""
    by_vote = label_doubts(outcomes) if len(judged) else np.zeros(0)
    verdicts = pl.DataFrame(
        {
            "id": judged,
            "label_doubt": by_vote if doubts is None else doubts,
            "likely_wrong": by_vote >= LIKELY_WRONG,
            "suggested": target.named(outcomes.predicted),
        }
    )
    rows = pl.DataFrame({"id": ids, "label": target.named(examples.targets)})
    rows = rows.join(verdicts, on="id", how="left", maintain_order="left")
    clashes = pl.col("label").n_unique().over(pl.lit(pl.Series(examples.copies))) > 1
    rows = rows.hstack(_likenesses(examples, ids)).with_columns(clashes=clashes)
    return Audit(rows, tuple(leak.column for leak in leaks(examples)))


def _likenesses(examples: Examples, ids: pl.Series) -> pl.DataFrame:
    """Copies and outliers, under the plain distance: a learned one overlooks columns on purpose."""
    _, firsts, kinds = np.unique(examples.copies, return_index=True, return_inverse=True)
    distinct = examples.features[firsts]
    encoder, points = FrameEncoder.unclipped(distinct, examples.texts)
    only_text = set(distinct.columns) <= set(examples.texts)
    around = Surroundings.of(points, "cosine" if only_text else "euclidean")

    rows = np.arange(len(examples))
    is_copy = firsts[kinds] < rows
    alike: Ints = np.where(is_copy, firsts[kinds], firsts[around.nearest][kinds])
    has_original = is_copy | (around.is_near_copy[kinds] & (alike < rows))
    if examples.near_copies is not None:  # These are found even where every row has several.
        _, eldest, sets = np.unique(examples.near_copies, return_index=True, return_inverse=True)
        alike = np.where(has_original, alike, eldest[sets])
        has_original = alike < rows
    return pl.DataFrame(
        {
            "duplicate_of": ids.gather(alike).scatter(np.flatnonzero(~has_original), None),
            "exact_copy": is_copy,
            "outlier": (around.is_outlier | encoder.has_extremes(distinct))[kinds],
            "isolation": around.isolation[kinds],
        }
    )
