from datetime import date

import numpy as np
import polars as pl
import pytest

import nearkin
from tests.tables import messages, orchard


def with_row(table, **cells):
    row = table[:1].with_columns(**{name: pl.lit(cell) for name, cell in cells.items()})
    return pl.concat([table, row], how="vertical_relaxed")


@pytest.mark.parametrize("width", [1, 2, 5, 40])
def test_hardly_any_noise_is_flagged(width):
    found = nearkin.outliers(np.random.default_rng(0).normal(size=(4000, width)))
    assert found["outlier"].mean() < 0.01
    assert found["outlier_score"].median() == pytest.approx(1)
    assert (found["outlier"] == (found["reason"] != "")).all()


@pytest.mark.parametrize("n_planted", [1, 20, 100])
def test_the_flag_follows_the_data_even_for_a_tight_cluster_of_outliers(n_planted):
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(2000, 6)), 7 + rng.normal(size=(n_planted, 6)) / 10])
    flagged = nearkin.outliers(X)["outlier"]
    assert (flagged[2000:].all(), flagged[:2000].sum() < 15) == (True, True)


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ({"shelf": 250}, r"^shelf is 250, where similar rows have 0\.\d+ to 0\.\d+$"),
        ({"weight": 60, "price": 2.3}, r"price is 2.3, where similar rows have [01]\."),
        ({"picked": date(1924, 7, 1)}, "picked is 1924-07-01, where similar rows have 2024-"),
    ],
)
def test_the_reason_names_the_cell_and_what_similar_rows_have(cells, reason):
    found = nearkin.outliers(with_row(orchard(400), **cells))
    assert (found["outlier_score"].arg_max(), found["outlier"][-1]) == (400, True)
    assert found["reason"].str.contains(reason)[-1], found["reason"][-1]


def test_a_level_that_does_not_go_with_the_rest_is_named():
    table = pl.DataFrame({"town": ["Ely", "Rye"] * 100, "county": ["Cambs", "Sussex"] * 100})
    found = nearkin.outliers(with_row(table.with_columns(region="county"), town="Rye"))
    assert found.filter("outlier")["reason"].to_list() == [
        "town is 'Rye', where 10 of 10 similar rows have 'Ely'"
    ]


def test_a_strange_text_and_a_strange_vector_are_found():
    found = nearkin.outliers(with_row(messages().drop("topic"), message="zebra xylophone quartz"))
    assert found["reason"][-1].startswith("message is unlike that of similar rows")
    vectors = 1 + np.random.default_rng(0).normal(size=(200, 16)) / 3
    found = nearkin.outliers({"embedding": [*vectors.tolist(), (-vectors[0]).tolist()]})
    assert found["reason"][-1].startswith("embedding points away")


def test_a_gap_is_no_oddity():
    rng = np.random.default_rng(0)
    side = rng.choice([-10, 10], (500, 1))
    table = pl.DataFrame(side + rng.normal(size=(500, 3)), list("abc"))
    table = table.with_columns(side=pl.Series(side[:, 0] > 0).cast(pl.String))
    table[0, "a"] = table[1, "side"] = None
    assert not nearkin.outliers(table)["outlier"][:2].any()


def test_the_order_of_the_rows_changes_no_score():
    table = pl.concat([orchard(150), orchard(150)[:30]])
    forward, backward = (nearkin.outliers(each) for each in (table, table.reverse()))
    assert forward.equals(backward.reverse())


def test_many_copies_do_not_make_outliers_of_the_rest():
    table = pl.concat([orchard(100)] + [orchard(1)] * 900)
    assert nearkin.outliers(table)["outlier"].sum() < 3


@pytest.mark.parametrize("rows", [[1.5], [1.5, 2.5], [1.5] * 9, [1.5, 2.5, 1.5], [1.5, None, 0.5]])
def test_the_smallest_tables_have_none(rows):
    found = nearkin.outliers({"x": rows, "y": ["a"] * len(rows)})
    assert (found["outlier"].any(), found["outlier_score"].is_finite().all()) == (False, True)


def test_the_audit_has_the_same_scores():
    table = with_row(orchard(), weight=400)
    ours, audit = (
        nearkin.outliers(table, drop="fruit"),
        nearkin.audit(table, "fruit", distance="plain"),
    )
    assert ours["outlier_score", "outlier"].rows() == audit["isolation", "outlier"].rows()


@pytest.mark.parametrize("step", [10, 18])
def test_no_gap_borrows_an_outliers_value(step):
    y = [50 + n % 7 if n % step == 45 % step else None for n in range(100)]
    y[45] = 5000
    found = nearkin.outliers({"x": np.random.default_rng(0).permutation(100), "y": y})
    assert found["outlier"][45]
    assert not found["outlier_score"].filter(found["y"].is_null()).gt(3).any()
