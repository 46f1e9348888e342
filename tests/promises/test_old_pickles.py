"""A pickle that a release made loads in every later one."""

import io
import json
import pickle
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import nearkin
from nearkin.pickles import OLD_MODULES
from tests.promises.old_pickles import FOLDER, FRUIT, MAKERS, answers
from tests.promises.test_old_models import assert_holds

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
every_release = pytest.mark.parametrize("release", sorted(p.name for p in FOLDER.iterdir()))


def loaded(release, name):
    return pickle.loads((FOLDER / release / f"{name}.pickle").read_bytes())


class Listing(pickle.Unpickler):
    """Notes the names of ours that a pickle holds."""

    def __init__(self, pickled):
        super().__init__(io.BytesIO(pickled))
        self.names = set()

    def find_class(self, module, name):
        if module.startswith("nearkin"):
            self.names.add(name)
        return super().find_class(module, name)


@every_release
@pytest.mark.parametrize("name", MAKERS)
def test_it_answers_as_it_did_and_is_pickled_anew_by_public_names(release, name):
    expected = json.loads((FOLDER / release / "answers.json").read_text())[name]
    thing = loaded(release, name)
    again = (listing := Listing(pickle.dumps(thing))).load()
    assert_holds(answers(name, thing), expected)
    assert_holds(answers(name, again), expected)
    # `Drop` is what the documented attribute `dropped_` holds.
    assert listing.names <= {*nearkin.__all__, "Drop"}


@every_release
def test_it_loads_before_anything_has_imported_nearkin(release):
    path = FOLDER / release / "classifier.pickle"
    script = "import pickle, sys; print(*pickle.load(open(sys.argv[1], 'rb')).classes_)"
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "high low\n"


@every_release
def test_it_can_still_be_edited(release):
    classifier = loaded(release, "classifier").partial_fit([[9, 9, 9]] * 4, ["new"] * 4)
    assert classifier.predict([[9, 9, 9]]).tolist() == ["new"]
    assert loaded(release, "auto-text").views_[0].distance == "terms"


@every_release
def test_truth_values_may_be_spelled_anew(release):
    model, respelled = loaded(release, "auto-table"), FRUIT.with_columns(FRUIT["ripe"].cast(int))
    assert model.predict(respelled).tolist() == model.predict(FRUIT).tolist()


def test_no_old_name_hides_a_module_of_today():
    places = (Path(nearkin.__file__).parents[1].joinpath(*name.split(".")) for name in OLD_MODULES)
    assert not [p for p in places if p.with_suffix(".py").exists() or (p / "__init__.py").exists()]


@pytest.mark.parametrize(
    ("name", "key"), [("regressor", "_version"), ("model", "format"), ("index", "version")]
)
def test_a_newer_pickle_asks_for_an_upgrade(name, key):
    thing = MAKERS[name]()
    with pytest.raises(nearkin.NearkinError, match="newer nearkin"):
        thing.__setstate__(thing.__getstate__() | {key: 99})


def test_an_explanation_from_the_first_release_can_be_printed():
    module = import_module("nearkin.model.explanations")
    explanation = object.__new__(module.Explanation)
    fields = {"row": 0, "prediction": "pear", "unfamiliar": False, "values": {"weight": 1.0}}
    vars(explanation).update(fields, neighbors=[], runner_up=None)
    assert "pear" in repr(explanation)
