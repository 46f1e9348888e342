import numpy as np
import polars as pl
import pytest

import nearkin
from benchmarks.lists import cora, f1, garbled, made_up, pairs_in
from nearkin import NearkinError


def grouped(table, **options):
    found = nearkin.dedupe(table, id_column="id", **options)
    return pairs_in(found["id"], found["cluster"])


def test_rows_come_back_as_typed_under_their_groups_first_id(tmp_path):
    lines = ["no;firm", "007;Ely Garden Centre Ltd", "008;Rye Motors", "009;ELY GARDEN CENTER LTD."]
    (path := tmp_path / "firms.csv").write_text("\n".join(lines))
    found = nearkin.dedupe(path, id_column="no")
    assert found.columns == ["no", "firm", "cluster", "confidence"]
    assert found["no", "cluster"].rows() == [("007", "007"), ("008", "008"), ("009", "007")]
    assert found["confidence"].is_between(0.5, 1).all()


@pytest.mark.parametrize("share", [0, 0.8])
def test_pairs_are_found_whether_many_or_few(people, share):
    table, truth = people.broken(share).as_one()
    assert f1(grouped(table), truth) > 0.88


def test_a_list_without_duplicates_keeps_its_rows_apart(firms):
    assert len(grouped(firms.left)) < 0.015 * len(firms.left)


def test_a_group_may_hold_a_hundred(people):
    """Copies that share a wrong date of birth can split off, so this takes the mean of a few."""
    others, largest = people.left.drop("id"), []
    for rng in map(np.random.default_rng, range(4)):
        copies = pl.DataFrame([garbled(others.row(0, named=True), rng) for _ in range(100)])
        clusters = nearkin.dedupe(pl.concat([copies, others[1:]]))["cluster"]
        largest.append(clusters[:100].value_counts()["count"].max())
        assert not clusters[100:].is_in(clusters[:100].implode()).any()
    assert min(largest) >= 80
    assert np.mean(largest) >= 90


def test_a_chain_of_links_does_not_join_its_ends(firms):
    words = firms.right["name"].str.split(" ").list.first().unique(maintain_order=True)[:40]
    chain = [" ".join(words[n : n + 5]) for n in range(30)]
    clusters = nearkin.dedupe({"name": [*chain, *firms.left["name"][100:]]})["cluster"]
    assert all(clusters[n] != clusters[n + 5] for n in range(25))


def test_copies_are_one_but_empty_rows_are_not():
    found = nearkin.dedupe(
        {"firm": ["Rye Motors", "-", "rye  motors", "?"], "n": [1, None, 1, None]}
    )
    assert found["cluster"].to_list() == [0, 1, 0, 3]
    assert found["confidence"][2] == 1


def test_same_and_the_threshold_keep_rows_apart(people):
    table = {"firm": ["Rye Motors"] * 3, "town": ["Ely", "Deal", "Ely"]}
    assert nearkin.dedupe(table, same="town")["cluster"].to_list() == [0, 1, 0]
    table, _ = people.broken(0.5).as_one()
    assert grouped(table, threshold=0.99) < grouped(table)


def test_one_row_is_its_own_group():
    assert nearkin.dedupe({"firm": ["Rye Motors"]})["cluster"].to_list() == [0]


def test_ids_alone_are_refused():
    with pytest.raises(NearkinError, match="features="):
        nearkin.dedupe({"id": range(200)})


def test_cora(data):
    table, truth = cora()
    assert f1(grouped(table), truth) > 0.8


def test_a_few_typos_are_found_among_common_words():
    table = made_up("customers", 800).left.drop("id")
    slips = table[:8].with_columns(pl.col("name").str.replace(r"^(..).", "${1}q"))
    clusters = nearkin.dedupe(pl.concat([table, slips]))["cluster"]
    assert clusters[800:].to_list() == list(range(8))
    assert clusters.n_unique() >= 797


def test_amounts_keep_namesakes_apart():
    amounts = np.random.default_rng(0).uniform(10, 5000, 200).round(2)
    table = {"vendor": ["Rye Motors", "Hythe Books"] * 100, "amount": amounts}
    assert nearkin.dedupe(table)["cluster"].n_unique() > 190
    assert nearkin.dedupe({"lat": [51.5, -51.5, 5.15, 10.2]})["cluster"].n_unique() == 4


def test_codes_that_are_left_out_are_named_but_phones_stay_in(firms):
    numbers = np.random.default_rng(0).choice(10**7, 400, replace=False)
    table = pl.concat([firms.left.drop("id")[:200]] * 2)
    with pytest.warns(UserWarning, match="'ref' was taken for an id"):
        found = nearkin.dedupe(table.with_columns(ref=pl.Series([f"R{n}" for n in numbers])))
    assert found["cluster"][:200].equals(found["cluster"][200:])
    phones = pl.Series([f"(303) {n:07}" for n in numbers])
    assert nearkin.dedupe(table.with_columns(phone=phones))["confidence"].max() < 1
