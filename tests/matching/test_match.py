from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

import nearkin
from benchmarks.lists import f1, matched, public
from nearkin import NearkinError
from tests.conftest import needs_embedder
from tests.promises.old_models import EMBEDDER

OURS = {"item": ["Kettle KT-200 steel", "Kettle KT-300 steel", "Desk lamp, brass", "Garden hose"]}
THEIRS = {"product": ["Brass desk lamp", "steel ketle KT300", "Oak shelf", "STEEL KETTLE KT200"]}
few_may_match = pytest.mark.filterwarnings("ignore:.*may share nothing")


def test_each_left_row_gets_a_line_with_both_rows_columns():
    found = nearkin.match(OURS, THEIRS)
    ours = ["left_id", "right_id", "confidence", "candidate_id"]
    assert found.columns == [*ours, "left_item", "right_product"]
    assert found["left_id", "right_id"].rows() == [(0, 3), (1, 1), (2, 0), (3, None)]
    assert found["right_product"].to_list()[2:] == ["Brass desk lamp", None]
    assert (found["confidence"] > 0.5).to_list() == [True, True, True, False]


@pytest.mark.parametrize(("share", "least"), [(0, 0.99), (0.5, 0.96), (0.8, 0.9)])
def test_it_finds_how_many_rows_have_a_match(people, share, least):
    lists = people.broken(share)
    found = matched(lists)
    assert f1(found.keys(), lists.pairs) > least
    assert len({right for _, right in found}) == len(found)
    assert sum(found.values()) == pytest.approx(len(found.keys() & lists.pairs), rel=0.12)


def test_lists_that_share_nothing_get_a_warning(firms):
    with pytest.warns(UserWarning, match="may share nothing"):
        assert len(matched(firms.broken(1))) < 20


def test_neither_the_rows_order_nor_the_columns_names_matter(people):
    lists = people.broken(0.5)
    right = lists.right.reverse().rename({"name": "a", "address": "b", "town": "c", "born": "d"})
    assert matched(replace(lists, right=right[:, ::-1])).keys() == matched(lists).keys()


def test_a_count_of_rows_is_no_evidence(firms):
    left, right = (each.drop("id").with_row_index("no") for each in (firms.left, firms.right))
    assert nearkin.match(left, right)["confidence"].equals(
        nearkin.match(left.drop("no"), right.drop("no"))["confidence"]
    )


def test_two_columns_can_make_one_field(people):
    words = pl.col("name").str.splitn(" ", 2).struct.rename_fields(["first", "last"])
    lists = replace(people, left=people.left.select("id", words).unnest("name"))
    for options in (
        {},
        {"on": ["first=name", "last=name"]},
        {"on": {"first": "name", "last": "name"}},
    ):
        assert f1(matched(lists, **options).keys(), lists.pairs) > 0.8


@pytest.mark.parametrize(
    "values",
    [(10.5, 95.25), (1999, 2004), (date(2020, 1, 1), date(2023, 6, 9)), ("north", "south")],
)
def test_a_number_or_a_date_tells_namesakes_apart(firms, values):
    names = firms.left["name"][:60]
    left = pl.DataFrame(
        {"name": pl.concat([names, names]), "x": [v for v in values for _ in names]}
    )
    right = left.reverse()
    if isinstance(
        values[0], float
    ):  # Prices need not be equal, but some rows must show their worth.
        own = firms.left[60:].select("name", x=np.linspace(1.5, 200, 340))
        left = pl.concat([left, own])
        right = left.with_columns(pl.col("x") * 1.01).reverse()
    assert nearkin.match(left, right)["right_id"].to_list() == list(range(len(left)))[::-1]


def test_an_acronym_finds_its_phrase():
    left = {"venue": ["Very Large Data Bases", "World Health Organization", "Rye Motors"]}
    assert nearkin.match(left, {"venue": ["WHO", "VLDB", "BBC"]})["candidate_id"][:2].to_list() == [
        1,
        0,
    ]


def test_many_lets_left_rows_share_a_right_one(firms):
    again = firms.left.with_columns(pl.col("id") + 1000, pl.col("name").str.to_uppercase())
    pairs = firms.pairs | {(first + 1000, second) for first, second in firms.pairs}
    lists = replace(firms, left=pl.concat([firms.left, again]), pairs=pairs)
    assert f1(matched(lists, many=True).keys(), pairs) > 0.95
    found = matched(lists)
    assert len({right for _, right in found}) == len(found) > 350


def test_the_threshold_overrides(firms):
    lists = firms.broken(0.5)
    found = nearkin.match(lists.left, lists.right, id_column="id", threshold=0.97)
    assert found["right_id"].is_not_null().equals(found["confidence"] >= 0.97)
    assert 0 < found["right_id"].count() < len(matched(lists))
    assert not found["candidate_id"].has_nulls()


def test_same_restricts_the_candidates():
    left = {"name": ["Rye Motors"] * 3, "town": ["Ely", "Hythe", "Deal"]}
    right = {"name": ["Rye Motors"] * 2, "Town": ["HYTHE", "Ely"]}
    assert nearkin.match(left, right, same="town")["candidate_id"].to_list() == [1, 0, None]


@few_may_match
def test_empty_cells_match_nothing():
    left = {"name": ["Rye Motors", None, "--"], "year": [1, None, None]}
    assert nearkin.match(left, left)["right_id"].to_list() == [0, None, None]


def test_vectors_are_compared_by_direction():
    X = np.random.default_rng(0).normal(size=(40, 32))
    found = nearkin.match({"v": X.tolist()}, {"v": (3 * X[::-1] + 0.1).tolist()})
    assert found["right_id"].to_list() == list(range(40))[::-1]


@few_may_match
def test_an_embedding_adds_meaning():
    needs_embedder()
    found = nearkin.match({"word": ["dog", "paris"]}, {"word": ["france", "puppy"]}, embed=EMBEDDER)
    assert found["candidate_id"].to_list() == [1, 0]


def test_a_pandas_frame_keeps_the_left_index():
    left = pl.DataFrame(OURS).to_pandas().set_axis(list("wxyz"))
    assert list(nearkin.match(left, THEIRS, output="pandas").index) == list("wxyz")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on": "item=prodct"}, "product"),
        ({"threshold": 2}, "threshold="),
        ({"drop": "itme"}, "item"),
        ({"drop": "item"}, "No column of one list"),
        ({"review": "pairs.docx"}, "xlsx"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(NearkinError, match=message):
        nearkin.match(OURS, THEIRS, **options)


@pytest.mark.parametrize(
    ("name", "whole", "few"), [("abt_buy", 0.95, 0.8), ("dblp_acm", 0.985, 0.92)]
)
def test_public_lists(data, name, whole, few):
    for lists, least in ((public(name), whole), (public(name).broken(0.8), few)):
        assert f1(matched(lists).keys(), lists.pairs) > least


def test_amounts_find_candidates_among_namesakes():
    amounts = np.random.default_rng(0).uniform(10, 5000, 80).round(2)
    left = pl.DataFrame({"vendor": ["Rye Motors", "Hythe Books"] * 40, "amount": amounts})
    assert nearkin.match(left, left.reverse())["right_id"].to_list() == list(range(80))[::-1]


def test_copies_are_no_rivals(firms):
    left = firms.left.drop("id")[:50]
    copies = pl.concat([left, *[left[:1]] * 19])
    assert nearkin.match(left, copies)["confidence"][0] > 0.9
    assert nearkin.match(copies, copies)["right_id"].drop_nulls().n_unique() == 69
    with pytest.warns(UserWarning, match="19 left rows went unmatched.*many="):
        found = nearkin.match(copies, left)
    assert found["right_id"].count() == (found["confidence"] > 0.5).sum() == 50


def test_no_column_is_lost_to_a_name_or_a_value():
    left = {"id": [7, 8], "own_id": [5, 6], "n": [0, 1], "firm": ["Rye Motors", "Hythe Books"]}
    assert nearkin.match(left, left).width == 4 + 2 * 4


def test_same_compares_numbers_as_numbers():
    left = {"firm": ["Rye Motors"] * 2, "n": [-3, 15]}
    right = {"firm": ["Rye Motors"] * 4, "n": [3, 1.5, -3.0, 15.0]}
    assert nearkin.match(left, right, same="n")["candidate_id"].to_list() == [2, 3]
