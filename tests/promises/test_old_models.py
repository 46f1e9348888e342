"""A file that a release saved opens, whole, in every later one."""

import json

import pytest

import nearkin
from nearkin.model.io import file as storage
from nearkin.spelling import as_keywords
from tests.conftest import needs_embedder
from tests.promises.old_models import FIRST_FORMAT, FOLDER, KINDS, answers

every_kind = pytest.mark.parametrize("kind", KINDS)
every_file = pytest.mark.parametrize(
    ("version", "kind"),
    [(n, k) for k in KINDS for n in range(FIRST_FORMAT.get(k, 1), storage.FORMAT_VERSION + 1)],
)


def assert_holds(found, expected, place="answers"):
    """Keys may be added. Floats may differ in their last digits, as processors do."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, f"{place}.{key}")
    elif isinstance(expected, list):
        for number, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{place}[{number}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-5, abs=1e-6), place
    elif isinstance(expected, str) and ".warnings[" in place:
        assert found == as_keywords(expected), place
    else:
        assert found == expected, place


def opened(version, kind):
    if kind == "embedding":
        needs_embedder()
    path = FOLDER / f"format-{version}" / f"{kind}.nearkin"
    expected = json.loads(path.with_suffix(".json").read_text())
    return nearkin.load(path), expected.pop("queries"), expected


@every_file
def test_it_gives_the_answers_that_it_gave(version, kind):
    model, queries, expected = opened(version, kind)
    assert_holds(answers(model, queries), expected)


@every_file
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_can_be_edited_and_saved(version, kind, tmp_path):
    model, queries, expected = opened(version, kind)
    row = queries[-1] | {model.summary.target: 1.5 if "price" in queries[0] else "other"}
    (new_id,) = model.add([row])
    model.remove([new_id, nearest := expected["explanation"]["neighbors"][0]["id"]])
    model.save(tmp_path / "edited.nearkin")
    (explained,) = nearkin.load(tmp_path / "edited.nearkin").explain(queries, row=0)
    assert not {new_id, nearest} & {neighbor.id for neighbor in explained.neighbors}


@every_kind
def test_the_format_has_not_changed_under_its_number(kind, tmp_path):
    path = FOLDER / f"format-{storage.FORMAT_VERSION}" / f"{kind}.nearkin"
    opened(storage.FORMAT_VERSION, kind)[0].save(tmp_path / "again")
    assert storage.checksum_of(tmp_path / "again") == storage.checksum_of(path)
