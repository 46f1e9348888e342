"""A remedy is named as its user would give it."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import nearkin
from nearkin.spelling import as_fields, as_keywords
from tests.tables import FIXED, orchard


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("--k 50 is more than 9.", "`k=50` is more than 9."),
        ("Give --missing -200.", "Give `missing=-200`."),
        ("Try --kind sold on=date.", "Try `kind={'sold on': 'date'}`."),
        ("Try --kind No. of pets=number.", "Try `kind={'No. of pets': 'number'}`."),
        ("--kind puts it to use.", "`kind=` puts it to use."),
        ("So give --group ward. Or not.", "So give `group='ward'`. Or not."),
        ("Go with --drop 'No. of pets'.", "Go with `drop='No. of pets'`."),
        ("One --group holds most.", "One `group=` holds most."),
        ("1.5 (--decimal .) or 15 (--decimal ,)", "1.5 (`decimal='.'`) or 15 (`decimal=','`)"),
        ("--same 'a --k b' is empty.", "`same='a --k b'` is empty."),
        ("The row's cell 'use --drop' is odd.", "The row's cell 'use --drop' is odd."),
        ("--test.csv, a/--k and --editable", "--test.csv, a/--k and --editable"),
    ],
)
def test_flags_become_keywords_and_users_text_stays(flags, keywords):
    assert as_keywords(flags) == keywords


def test_a_request_is_told_its_own_fields():
    said = as_fields("--max-error 0.1 is low under --same. Give --coverage.")
    assert said == '"max_error" 0.1 is low under --same. Give "coverage".'


def test_every_flag_that_the_library_names_has_a_keyword():
    functions = nearkin.train, nearkin.read, nearkin.Model.predict, nearkin.Model.explain
    keywords = {name for each in functions for name in inspect.signature(each).parameters}
    package, flags = Path(nearkin.__file__).parent, set()
    for part in "reading", "encode", "learn", "model", "estimators", "cluster":
        for path in (package / part).rglob("*.py"):
            nodes = ast.walk(ast.parse(path.read_bytes()))
            texts = (str(node.value) for node in nodes if isinstance(node, ast.Constant))
            flags.update(*(re.findall(r"(?<![\w`-])--[a-z][a-z-]*", text) for text in texts))
    assert len(flags) > 25
    assert {re.split("[`=]", as_keywords(flag) + "=")[1] for flag in flags - {"--json"}} <= keywords


@pytest.mark.parametrize(
    ("keywords", "advice"),
    [({"n_neighbors": 3}, "'k'"), ({"encodng": "utf-8"}, "'encoding'"), ({"y": [1]}, "'target'")],
)
def test_a_wrong_keyword_is_told_the_right_one(keywords, advice):
    with pytest.raises(TypeError, match=rf"^train\(\) has no keyword.* Did you mean {advice}"):
        nearkin.train(orchard(), **keywords)


def test_a_method_names_its_own_keywords():
    model = nearkin.train(orchard(), "fruit", **FIXED)
    with pytest.raises(nearkin.NearkinError, match=r"Model\.predict\(\).* mean 'max_error'"):
        model.predict(orchard(), max_errors=0.1)


@pytest.mark.parametrize("convert", [list, lambda y: y, lambda y: y.to_numpy()])
def test_values_in_the_place_of_the_target_are_told_the_two_ways(convert):
    with pytest.raises(nearkin.NearkinError, match=r"name of one column.*fit\(X, y\)"):
        nearkin.train(orchard().drop("fruit"), convert(orchard()["fruit"]))
