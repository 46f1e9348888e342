import polars as pl
import pytest

import nearkin
from benchmarks.lists import matched
from nearkin import NearkinError

FIRMS = {"firm": ["Rye Motors", "Rye Motors Ltd", "Hythe Books", "Ely Garden Centre"]}


def answers(*lines):
    return pl.DataFrame(lines, ["left_id", "right_id", "match"], orient="row")


@pytest.mark.parametrize("ending", ["xlsx", "csv"])
def test_the_least_certain_pairs_are_asked_once(firms, tmp_path, ending):
    lists, first, second = firms.broken(0.5), tmp_path / f"1.{ending}", tmp_path / f"2.{ending}"
    matched(lists, review=first)
    asked = nearkin.read(first)
    ours = ["left_id", "right_id", "match", "confidence"]
    assert asked.columns == [*ours, "left_name", "right_name"]
    assert (len(asked), asked["match"].count()) == (100, 0)
    assert (asked["confidence"] - 0.5).abs().round(6).is_sorted()

    pairs = asked[:30]["left_id", "right_id"].cast(int).rows()
    said = ["Yes " if pair in lists.pairs else "NO" for pair in pairs]
    filled = asked.with_columns(match=pl.Series(said + [None] * 70))
    found = matched(lists, examples=filled, review=second)
    assert found.keys() & set(pairs) == lists.pairs & set(pairs)
    again = nearkin.read(second)
    assert (len(again), again["match"].count()) == (130, 30)
    assert not again["left_id", "right_id"].is_duplicated().any()


def test_match_obeys_answers_against_all_evidence():
    found = nearkin.match(FIRMS, FIRMS, examples=answers((2, 3, "yes"), (0, 0, "no")))
    assert found["right_id", "confidence"].row(2) == (3, 1)
    assert found["right_id"][0] != 0
    assert found["right_id"][3] != 3


def test_dedupe_obeys_answers_against_all_evidence():
    assert nearkin.dedupe(FIRMS)["cluster"].to_list() == [0, 0, 2, 3]
    given = answers((1, 0, "no"), (3, 2, "yes"))
    assert nearkin.dedupe(FIRMS, examples=given)["cluster"].to_list() == [0, 1, 2, 2]
    with pytest.raises(NearkinError, match="other answers make those one"):
        nearkin.dedupe(FIRMS, examples=answers((0, 1, "y"), (1, 2, "y"), (0, 2, "n")))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (answers((0, 0, "maybe")), "maybe"),
        (answers((0, 9, "yes")), "which no row has"),
        (answers((0, 0, None)), "No line"),
        (answers((0, 1, "yes"), (0, 1, "no")), "both yes and no"),
        (answers((0, 0, "yes"), (0, 1, "yes")), "left row 0 two matches"),
        (answers((0, 0, "yes"), (1, 0, "yes")), "many="),
        ({"a": [0], "b": [1]}, "needs the columns"),
    ],
)
def test_unsound_answers_are_refused(given, message):
    with pytest.raises(NearkinError, match=message):
        nearkin.match(FIRMS, FIRMS, examples=given)


def test_a_review_never_replaces_the_answers(tmp_path):
    answers((0, 1, "yes")).write_csv(path := tmp_path / "answers.csv")
    with pytest.raises(NearkinError, match="input"):
        nearkin.dedupe(FIRMS, examples=path, review=path)
    with pytest.raises(NearkinError, match="holds answers"):
        nearkin.dedupe(FIRMS, review=path)
    nearkin.dedupe(FIRMS, examples=answers((0, 1, "y")), review=path)
    assert nearkin.read(path)["match"].count() == 1
