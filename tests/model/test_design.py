"""What the parts of a model promise to whoever builds on them."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import pytest

import nearkin
from nearkin.learn.arrays import Floats, dense
from nearkin.learn.outcomes import Outcomes
from nearkin.learn.transforms.transform import Transform
from nearkin.model.io import schema
from nearkin.model.options import FitOptions, Roles
from nearkin.model.roles import take_dataset
from nearkin.model.table_index import TableIndex
from nearkin.reading import read_table
from tests.tables import FIXED, orchard


def with_views(model, change):
    state = model._state
    predictor = replace(state.predictor, views=tuple(change(state.predictor.views[0])))
    return nearkin.Model(replace(state, predictor=predictor))


@pytest.fixture(scope="module")
def prices():
    return nearkin.train(orchard(), "price", **FIXED)


def test_a_table_is_searched_without_a_target():
    table = orchard().with_row_index("crate", 100)
    dataset, provenance = take_dataset(read_table(table), Roles(id_column="crate"))
    assert (dataset.ids[0], provenance.unused) == ("100", {"crate": "the id"})
    indexed = TableIndex.fit(dataset.features, dataset.texts)
    distances, rows = indexed.index.search(indexed.space.points(dataset.features[[7, 3]]), 1)
    assert (distances.ravel().tolist(), rows.ravel().tolist()) == ([0, 0], [7, 3])


def test_each_of_three_views_has_its_part_of_the_vote(prices, tmp_path):
    parts, new = {1: 0.5, 4: 0.3, 9: 0.2}, orchard(10, seed=1)

    def blend(parts):
        return with_views(
            prices,
            lambda v: (replace(v, rule=replace(v.rule, k=k), part=p) for k, p in parts.items()),
        )

    blend(parts).save(tmp_path / "three")
    three = nearkin.load(tmp_path / "three")
    expected = sum(part * blend({k: 1}).predict(new)["prediction"] for k, part in parts.items())
    np.testing.assert_allclose(three.predict(new)["prediction"], expected)
    explained = [sum(n.share * n.label for n in each.neighbors) for each in three.explain(new)]
    np.testing.assert_allclose(explained, expected)


@dataclass(frozen=True)
class Stretch(Transform):
    factors: Floats

    def apply(self, encoded):
        return dense(encoded) * self.factors


def stretched(view):
    transform = Stretch(np.eye(view.table.points.shape[1])[0])
    space = replace(view.space, transform=transform)
    yield replace(view, table=TableIndex(space, transform.apply(view.table.points)))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("keys", ["factors", "under_its_old_name=factors"])
def test_a_transform_needs_only_apply_and_a_record(prices, keys, tmp_path, monkeypatch):
    monkeypatch.setitem(schema.SCHEMA, Stretch, schema.Record(keys, tag="stretch"))
    model, row = with_views(prices, stretched), orchard(1, seed=1)
    model.add(row.with_columns(colour=np.array(["teal"])))
    model.save(tmp_path / "m")
    assert keys.split("=")[0].encode() in (tmp_path / "m").read_bytes()
    (explanation,) = nearkin.load(tmp_path / "m").explain(orchard(1, seed=2))
    assert {name for n in explanation.neighbors for name, adds in n.adds.items() if adds} == {
        "weight"
    }


def test_a_model_that_would_not_open_is_not_saved(prices, tmp_path):
    with pytest.raises(nearkin.NearkinError, match="parts do not add up"):
        with_views(prices, lambda view: [view, view]).save(tmp_path / "m")
    assert not (tmp_path / "m").exists()


def test_the_schema_has_every_field_that_must_last():
    passing = {FitOptions: {"embedding"}, Outcomes: {"probabilities"}}
    for cls, record in schema.SCHEMA.items():
        saved = {entry.split("=")[-1] for entry in record.keys.split()}
        assert saved == {each.name for each in fields(cls)} - {"device", *passing.get(cls, ())}, cls


def test_no_two_kinds_of_a_thing_share_a_tag():
    for family in schema._FAMILIES:
        tags = [record.tag for cls, record in schema.SCHEMA.items() if family in cls.__mro__]
        assert None not in tags
        assert len(set(tags)) == len(tags) > 1


def test_an_array_of_another_type_than_its_field_is_not_saved(prices, tmp_path):
    state = replace(prices._state, amounts=prices._state.amounts.astype(np.float32))
    with pytest.raises(nearkin.NearkinError, match=r"not saved.* another type"):
        nearkin.Model(state).save(tmp_path / "m")


def test_the_front_ends_read_no_private_attribute_of_a_model():
    package = Path(nearkin.__file__).parent
    sources = [path for part in ("cli", "report") for path in (package / part).glob("*.py")]
    assert not [path.name for path in sources if "._state" in path.read_text("utf-8")]
