"""Bringing what an older release saved up to today's format."""

import re
from dataclasses import replace
from typing import Any

import polars as pl

from nearkin.errors import NearkinError
from nearkin.model.io.schema import FORMAT_VERSION, from_tree
from nearkin.model.io.tensors import Tensors
from nearkin.model.predictor import Predictor
from nearkin.model.state import State
from nearkin.reading import Layout
from nearkin.reading.columns.truth import with_truth_levels


def check_version(version: int, what: object) -> None:
    if version > FORMAT_VERSION:
        raise NearkinError(
            f"{what} is from a newer nearkin: it has format {version}, and this version "
            f"reads up to {FORMAT_VERSION}. Upgrade nearkin to open it."
        )


def state_from(tree: Any, tensors: Tensors, version: int) -> State:
    if version > 1:
        return from_tree(tree, tensors, State)
    state = from_tree(_state_1_to_2(tree), tensors, State)
    labels = {} if state.target.bins else {state.target.column: state.target.labels}
    return replace(state, layout=_with_truth_levels(state.layout, state.inputs.to_dict() | labels))


def predictor_from(saved: dict[str, Any], task: str) -> tuple[Layout, Predictor]:
    """From an estimator's pickle, which holds only these two parts of a state."""
    layout = from_tree(saved["layout"], saved["tensors"], Layout)
    if saved["format"] > 1:
        return layout, from_tree(saved["predictor"], saved["tensors"], Predictor)
    predictor = from_tree(_predictor_1_to_2(saved["predictor"], task), saved["tensors"], Predictor)
    levels = {name: each.levels.replace("", None) for name, each in predictor.categories.items()}
    return _with_truth_levels(layout, levels), predictor


def _state_1_to_2(old: Any) -> Any:
    known, summary = old["knowledge"], old["summary"]
    # Format 1 kept the encoding only in its account of reading.
    told = (re.search(r": (\S+) text, (separated|one column|JSON)", n) for n in summary["notes"])
    return known | {
        "layout": known["layout"] | {"encoding": next((each[1] for each in told if each), None)},
        "target": known["target"] | {"type": summary["task"]},
        "row_rules": known["register"],
        "amounts": old["record"]["amounts"],
        "predictor": _predictor_1_to_2(known["predictor"], summary["task"]),
        "held_out": old["record"],
        "summary": summary,
    }


def _predictor_1_to_2(old: Any, task: str) -> Any:
    voters = old["electorate"]
    voters = voters | {"task": {"type": task, "n_classes": voters["n_classes"]}}
    return old | {"views": list(map(_view_1_to_2, old["views"])), "voters": voters}


def _view_1_to_2(old: Any) -> Any:
    space, saved = old["space"], old["space"]["projection"] or {}
    # Format 1 did not tag its transforms, so they are told by their keys.
    tag = "projection" if "pieces" in saved else "term_map" if saved else "identity"
    transform: Any = saved | {"type": tag}
    if scorer := transform.get("scorer"):
        transform["scorer"] = scorer | {"added_classes": scorer["latecomers"]}
    columns = [
        each | {"type": each["type"].removesuffix("Encoder").lower(), "idf": each.get("rarity")}
        for each in space["encoder"]["columns"]
    ]
    new_space = space | {"encoder": {"columns": columns}, "transform": transform}
    table = {"space": new_space, "points": old["stored"]}
    return old | {"name": space["name"], "table": table, "familiar_radius": old["reach"]}


def _with_truth_levels(layout: Layout, stored: dict[str, pl.Series]) -> Layout:
    """Format 1 did not note how truth values were spelled, but its stored values show that."""
    columns = (
        with_truth_levels(c, stored[c.name]) if c.name in stored else c for c in layout.columns
    )
    return replace(layout, columns=tuple(columns))
