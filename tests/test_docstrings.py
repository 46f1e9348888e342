"""Everything public documents each of its parameters, and has an example that runs."""

import doctest
import inspect
import re
import shutil
from pathlib import Path

import pytest

import nearkin

PUBLIC = {name: getattr(nearkin, name) for name in nearkin.__all__}
PUBLIC["ShardedIndex"] = nearkin.cluster.ShardedIndex
NOT_CONSTRUCTED_BY_USERS = {"Model", "NearkinError"}
SECTION = re.compile(r"^(?:Other )?Parameters\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", re.M | re.S)
# One or more names, perhaps a type, and an indented description.
ENTRY = re.compile(r"^(\*{0,2}\w+(?:, \*{0,2}\w+)*)(?: :.*)?\n +\S", re.M)


def members(name):
    """The thing itself, and the public methods and properties that nearkin gives it."""
    thing = PUBLIC[name]
    yield name, thing
    ours = [c for c in getattr(thing, "__mro__", ()) if c.__module__.startswith("nearkin")]
    for each in sorted({each for c in ours for each in vars(c)}):
        member = getattr(thing, each, None)
        # scikit-learn adds methods such as `set_fit_request` to each subclass.
        is_public = not each.startswith(("_", "set_"))
        if is_public and (inspect.isroutine(member) or isinstance(member, property)):
            yield f"{name}.{each}", member


MEMBERS = {label: member for name in PUBLIC for label, member in members(name)}


def docstring(label):
    return inspect.cleandoc(MEMBERS[label].__doc__ or "")


def examples(label):
    names = {"nearkin": nearkin, **PUBLIC}
    return doctest.DocTestParser().get_doctest(docstring(label), names, label, None, 0)


@pytest.mark.parametrize("label", MEMBERS)
def test_every_parameter_is_documented(label):
    assert docstring(label)
    if label in NOT_CONSTRUCTED_BY_USERS or not callable(MEMBERS[label]):
        return
    entries = ENTRY.findall("".join(SECTION.findall(docstring(label))))
    documented = {name.lstrip("*") for entry in entries for name in entry.split(", ")}
    parameters = inspect.signature(MEMBERS[label]).parameters
    keywords = {name for name, each in parameters.items() if each.kind is each.VAR_KEYWORD}
    assert parameters.keys() - {"self"} - keywords <= documented
    # `**options` may be documented under that name, or one keyword at a time.
    beyond = documented - (parameters.keys() - keywords)
    assert bool(beyond) == bool(keywords), beyond


@pytest.mark.parametrize(
    "label", [each for each in MEMBERS if each in PUBLIC or examples(each).examples]
)
def test_the_example_runs(label, tmp_path, monkeypatch):
    """It runs in a copy of the examples folder, with the public names imported."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).parents[1] / "examples", tmp_path / "copy"))
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failed, attempted = runner.run(examples(label))
    assert attempted
    assert not failed
