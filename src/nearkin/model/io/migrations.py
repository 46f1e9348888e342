"""Bringing what an older release saved up to today's format. No other code knows those formats."""

import re
from dataclasses import replace
from typing import Any

from nearkin.errors import NearkinError
from nearkin.model.io.schema import FORMAT_VERSION, from_tree
from nearkin.model.io.tensors import Tensors
from nearkin.model.state import State
from nearkin.reading.columns.truth import with_truth_levels


def check_version(version: int, what: object) -> None:
    if version > FORMAT_VERSION:
        raise NearkinError(
            f"{what} is from a newer nearkin: it has format {version}, and this version "
            f"reads up to {FORMAT_VERSION}. Upgrade nearkin to open it."
        )


def state_from(tree: Any, tensors: Tensors, version: int) -> State:
    if version == 1:
        return _with_truth_levels(from_tree(_state_1_to_2(tree), tensors, State))
    return from_tree(tree, tensors, State)


def _state_1_to_2(old: Any) -> Any:
    known, summary = old["knowledge"], old["summary"]
    # Format 1 kept the encoding only in its account of reading.
    told = (re.search(r": (\S+) text, (separated|one column|JSON)", n) for n in summary["notes"])
    return known | {
        "layout": known["layout"] | {"encoding": next((each[1] for each in told if each), None)},
        "target": known["target"] | {"type": summary["task"]},
        "row_rules": known["register"],
        "amounts": old["record"]["amounts"],
        "predictor": predictor_1_to_2(known["predictor"], summary["task"]),
        "held_out": old["record"],
        "summary": summary,
    }


def predictor_1_to_2(old: Any, task: str) -> Any:
    voters = old["electorate"]
    voters = voters | {"task": {"type": task, "n_classes": voters["n_classes"]}}
    return old | {"views": list(map(_view_1_to_2, old["views"])), "voters": voters}


def _view_1_to_2(old: Any) -> Any:
    space, saved = old["space"], old["space"]["projection"] or {}
    # Format 1 did not tag its transforms, so they are told by their keys.
    tag = "projection" if "pieces" in saved else "term_map" if saved else "identity"
    transform = saved | {"type": tag}
    if scorer := transform.get("scorer"):
        transform["scorer"] = scorer | {"added_classes": scorer["latecomers"]}
    columns = [
        each | {"type": each["type"].removesuffix("Encoder").lower(), "idf": each.get("rarity")}
        for each in space["encoder"]["columns"]
    ]
    new_space = space | {"encoder": {"columns": columns}, "transform": transform}
    table = {"space": new_space, "points": old["stored"]}
    return old | {"name": space["name"], "table": table, "familiar_radius": old["reach"]}


def _with_truth_levels(state: State) -> State:
    """Format 1 did not note how truth values were spelled, but its stored rows show that."""
    stored = state.inputs.to_dict()
    if not state.target.bins:
        stored[state.target.column] = state.target.labels
    columns = tuple(
        with_truth_levels(each, stored[each.name]) if each.name in stored else each
        for each in state.layout.columns
    )
    return replace(state, layout=replace(state.layout, columns=columns))
