"""The voters as columns, as a table, and as a person reads them."""

from operator import itemgetter

import pandas as pd
import polars as pl
import pytest

import nearkin
from nearkin.model import predictor
from nearkin.model.prediction import explanations, voter_table
from nearkin.model.training import view_search
from tests.model.test_evidence import mixed
from tests.tables import FIXED, noise, orchard

NEW = mixed(6, 1)


@pytest.fixture(scope="module")
def blend():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(view_search, "simplest_best", itemgetter(-1))
        return nearkin.train(mixed(200, 0), "y", k=9, vote="gaussian", test=NEW)


def test_the_table_and_the_columns_agree_with_explain(blend):
    lines, columns = blend.explain(NEW, output="polars"), blend.predict(NEW, neighbors=30)
    assert lines.columns[:7] == ["row", "prediction", "rank", "id", "label", "share", "distance"]
    assert lines.columns[7:] == NEW.drop("y").columns
    assert lines["weight"].equals(mixed(200, 0)["weight"].gather(lines["id"]))
    for explanation, wide in zip(blend.explain(NEW), columns.to_dicts(), strict=True):
        own = lines.filter(row=explanation.row).to_dicts()
        for rank, (voter, line) in enumerate(zip(explanation.neighbors, own, strict=True), 1):
            facts = {"id": voter.id, "label": voter.label, "share": voter.share}
            assert {name: wide[f"neighbor_{rank}_{name}"] for name in facts} == facts
            facts |= {"rank": rank, "distance": voter.distance, "prediction": wide["prediction"]}
            assert {name: line[name] for name in facts} == facts
        assert wide["neighbor_30_id"] is wide["neighbor_30_share"] is None


def test_a_share_is_the_sum_of_its_views_and_the_text_says_so(blend):
    (explanation,) = blend.explain(NEW, row=2)
    for voter in explanation.neighbors:
        assert voter.share == pytest.approx(sum(each.share for each in voter.views))
    assert "adds up its votes by each distance" in repr(explanation)


def test_an_explanation_stays_short_however_wide_the_table_and_the_vote():
    model = nearkin.train(noise(400, 80), "y", **FIXED | {"k": 150})
    (explanation,) = model.explain(noise(1, 80, seed=1))
    lines = str(explanation).splitlines()
    assert (len(explanation.neighbors), explanation.voters) == (150, 150)
    assert len(lines) < 28
    assert max(map(len, lines)) <= 100
    assert "The other 147 voters had" in lines[-1]


def test_it_marks_what_is_shared_and_where_rows_differ_most():
    table = pl.DataFrame({"x": [1, 2, 8, 9], "colour": ["red", "blue"] * 2, "y": list("aabb")})
    model = nearkin.train(table, "y", kind={"x": "number"}, **FIXED | {"k": 1})
    lines = [
        each.split() for each in repr(model.explain([{"x": 3, "colour": "red"}])[0]).split("\n")
    ]
    assert ["x", "3", "1", "*", "8", "*"] in lines
    assert ["colour", "red", "=", "="] in lines


def test_short_texts_are_quoted_as_long_ones_are_and_stay_inert():
    texts = [
        "my \x1b card",
        "my card has still not come in the post",
        "rates",
        "what are the rates",
    ]
    table = pl.DataFrame({"text": texts, "y": list("aabb")})
    model = nearkin.train(table, "y", kind={"text": "text"}, **FIXED | {"k": 2})
    shown = repr(model.explain(pl.DataFrame({"text": ["card"]}))[0])
    assert '"my \\x1b card"' in shown
    assert "shared terms: card" in shown


def test_a_column_of_the_users_with_one_of_our_names_is_kept():
    table = orchard(60).rename({"shelf": "distance", "colour": "Label"})
    lines = nearkin.train(table, "fruit", **FIXED).explain(table[:2], neighbors=1, output="polars")
    assert lines["distance"].to_list() == [0, 0]
    assert (
        lines["neighbor_distance", "neighbor_Label"].rows() == table["distance", "Label"][:2].rows()
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_row_with_no_neighbour_keeps_its_line():
    model = nearkin.train(orchard(), "price", same="colour", **FIXED)
    new = orchard(2, seed=1).with_columns(colour=pl.Series(["teal", "red"]))
    lines = model.explain(new, neighbors=2, output="polars")
    assert lines["row", "rank"].rows() == [(0, None), (1, 1), (1, 2)]
    assert model.predict(new, neighbors=1)["neighbor_1_id"].to_list() == [None, lines["id"][1]]


def test_pandas_output_has_the_index_of_the_input():
    table = orchard(60).to_pandas().set_axis([f"r{n}" for n in range(60)])
    model = nearkin.train(table, "fruit", **FIXED | {"vote": "uniform"})
    found = model.predict(table[::-7], output="pandas")
    pd.testing.assert_frame_equal(found[table.columns], table[::-7])
    lines = model.explain(table[3:5], neighbors=2, output="pandas")
    assert lines.index.tolist() == ["r3", "r3", "r4", "r4"]
    assert nearkin.audit(table, "fruit", distance="plain", output="pandas").index.equals(
        table.index
    )
    assert isinstance(model.rows(output="pandas"), pd.DataFrame)
    with pytest.raises(nearkin.NearkinError, match="pandas"):
        model.predict(table, output="panda")


def test_the_size_of_a_batch_changes_no_explanation(blend, monkeypatch):
    expected = list(blend.explain(NEW)), blend.explain(NEW, output="polars")
    monkeypatch.setattr(explanations, "_VOTERS_PER_BATCH", 25)
    monkeypatch.setattr(voter_table, "_ENTRIES_PER_BATCH", 1)
    monkeypatch.setattr(predictor, "_ROWS_PER_BATCH", 4)
    monkeypatch.setattr(predictor, "_FEWEST_ROWS_FOR_THREADS", 0)
    assert list(blend.explain(NEW)) == expected[0]
    assert blend.explain(NEW, output="polars").equals(expected[1])
