"""What a model keeps of its validation for the report: voters, places and threshold counts."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import nearkin
from nearkin.learn.thresholds import ThresholdCounts
from nearkin.model.training import validation
from nearkin.report.mistakes import worst_mistakes
from nearkin.report.rows import StoredRows
from nearkin.report.thresholds import curves_of
from tests.tables import FIXED, noise, orchard

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def mistakes_of(model):
    return list(worst_mistakes(StoredRows(model._state)))


def places_of(model):
    names = StoredRows(model._state).names
    return [names[row].place for row in range(len(names.ids))]


@pytest.mark.parametrize("task", ["classify", "regress"])
def test_the_voters_are_those_of_the_fold_that_left_the_row_out(monkeypatch, task):
    table, folds, score_fold = noise(150, 3), [], validation.score_fold
    table = table if task == "classify" else table.with_columns(y=pl.col("x0") ** 3)
    monkeypatch.setattr(
        "nearkin.model.training.scoring.score_fold",
        lambda *given: folds.append(given[-1]) or score_fold(*given),
    )
    found = mistakes_of(nearkin.train(table, "y", threads=1, **FIXED))
    assert len(found) == 8
    for mistake in found:
        row = int(mistake.row.name.id)
        (seen,) = (fold.train for fold in folds[:5] if row in fold.test)
        (expected,) = nearkin.train(table[seen], "y", **FIXED).explain(table[row])
        voters = {int(each.name.id): each.share for each in mistake.voters}
        assert voters == pytest.approx({seen[each.id]: each.share for each in expected.neighbors})


def test_a_mistake_is_listed_once_and_without_its_own_copies():
    fruit = orchard()
    fruit = fruit.with_columns(fruit["fruit"].scatter(fruit["weight"].arg_max(), "plum"))
    found = mistakes_of(nearkin.train(pl.concat([fruit, fruit]), "fruit", **FIXED))
    rows = [int(each.row.name.id) % len(fruit) for each in found]
    assert len(set(rows)) == len(rows)
    assert fruit["weight"].arg_max() in rows
    for row, mistake in zip(rows, found, strict=True):
        assert mistake.row.label == fruit["fruit"][row] != mistake.predicted
        assert row not in [int(each.name.id) % len(fruit) for each in mistake.voters]


def test_a_mistake_in_the_test_data_may_have_a_new_label():
    tested = orchard(3, seed=1).with_columns(fruit=pl.lit("quince"))
    found = mistakes_of(nearkin.train(orchard(), "fruit", test=tested, **FIXED))
    assert {(each.row.name.place, each.row.label) for each in found} == {
        (f"test row {row} from 0", "quince") for row in range(3)
    }


@pytest.mark.parametrize("test", [None, noise(150, 3).with_columns(x0=-pl.col("x0"))])
def test_an_edited_voter_is_left_out_and_the_others_stay(test, tmp_path):
    model = nearkin.train(noise(150, 3), "y", test=test, **FIXED)
    first = mistakes_of(model)[0]
    gone, changed, *others = first.voters
    model.remove([gone.name.id])
    model.relabel([changed.name.id], "another")
    model.save(tmp_path / "m")
    after = mistakes_of(nearkin.load(tmp_path / "m"))[0]
    assert (after.row, after.voters) == (first.row, others)


def test_places_follow_the_rows_through_files_and_edits(tmp_path):
    fruit = orchard(30)
    for folder in "ab":
        (tmp_path / folder).mkdir()
    (first := tmp_path / "a" / "fruit.csv").write_text("Harvest\n\n" + fruit[:10].write_csv())
    fruit[10:20].write_csv(second := tmp_path / "b" / "fruit.csv")
    fruit[20:25].write_excel(tmp_path / "book.xlsx", worksheet="May")
    fruit[25:].write_parquet(tmp_path / "rest.parquet")
    model = nearkin.train([first, second, tmp_path / "book.xlsx"], "fruit", **FIXED)
    model.remove([0, 11])
    model.add(tmp_path / "rest.parquet")
    model.add(fruit[:1])
    model.retrain().save(tmp_path / "m")
    assert places_of(nearkin.load(tmp_path / "m")) == [
        *(f"{first}, line {line}" for line in range(5, 14)),
        *(f"{second}, line {line}" for line in (2, *range(4, 12))),
        *(f"book.xlsx, sheet May, row {row}" for row in range(2, 7)),
        *(f"rest.parquet, row {row} from 0" for row in range(5)),
        None,
    ]


def test_threshold_counts_are_those_of_a_plain_count():
    rng = np.random.default_rng(0)
    truth, chances = rng.random((500, 3)) < 0.3, rng.random((500, 3)).round(3)
    counts = ThresholdCounts.of(truth, chances, chosen=0.125)
    assert {0, 0.001, 0.125, 0.29, 0.999} <= set(counts.thresholds)
    reached = chances[..., None] >= counts.thresholds
    assert np.array_equal(counts.true_positives, (reached & truth[..., None]).sum(axis=0))
    assert np.array_equal(counts.false_positives, (reached & ~truth[..., None]).sum(axis=0))


def test_the_area_under_the_curve_is_the_score():
    table = noise(600, 3).with_columns(y=pl.col("x0") + pl.col("x1").reverse() > 0.5)
    model = nearkin.train(table[:300], "y", test=table[300:], **FIXED | {"k": 20})
    (curve,) = curves_of(model._state)
    chances = model.predict(table[300:], probabilities=True)["probability_true"]
    area = -np.trapezoid([*curve.recall, 0], [*curve.false_alarms, 0])
    assert area == pytest.approx(roc_auc_score(table[300:]["y"], chances), abs=0.005)
