"""Bringing what an older release saved up to today's format."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearkin.errors import NearkinError
from nearkin.learn.calibration import Calibration
from nearkin.learn.probabilities import WinnerCalibrator
from nearkin.learn.tasks import Classification
from nearkin.learn.tasks.probabilistic import FEWEST_COPIES
from nearkin.model.decisions import Decisions
from nearkin.model.io.schema import FORMAT_VERSION, from_tree
from nearkin.model.io.tensors import TensorStore
from nearkin.model.options import FitOptions
from nearkin.model.predictor import Predictor
from nearkin.model.recipe import Recipe
from nearkin.model.splitting import Splitting
from nearkin.model.state import State
from nearkin.reading import Layout
from nearkin.reading.columns.truth import with_truth_levels
from nearkin.tensor_file import Tensors


def check_version(version: int, what: object) -> None:
    if version > FORMAT_VERSION:
        raise NearkinError(
            f"{what} is from a newer nearkin: it has format {version}, and this version "
            f"reads up to {FORMAT_VERSION}. Upgrade nearkin to open it."
        )


def state_from(tree: Any, tensors: Tensors, version: int) -> State:
    if version > 1:
        return from_tree(tree, tensors, State)
    tensors = dict(tensors)
    state = from_tree(_state_1_to_2(tree, TensorStore(tensors)), tensors, State)
    labels = {} if state.target.bins else {state.target.column: state.target.labels}
    layout = _with_truth_levels(state.layout, state.inputs.to_dict() | labels)
    return _with_calibrators(replace(state, layout=layout, recipe=_recipe_shown_by(state)))


def predictor_from(saved: dict[str, Any], task: str) -> tuple[Layout, Predictor]:
    """From an estimator's pickle, which holds only these two parts of a state."""
    layout = from_tree(saved["layout"], saved["tensors"], Layout)
    if saved["format"] > 1:
        return layout, from_tree(saved["predictor"], saved["tensors"], Predictor)
    predictor = from_tree(_predictor_1_to_2(saved["predictor"], task), saved["tensors"], Predictor)
    levels = {name: each.levels.replace("", None) for name, each in predictor.categories.items()}
    return _with_truth_levels(layout, levels), predictor


def _state_1_to_2(old: Any, store: TensorStore) -> Any:
    known, summary = old["knowledge"], old["summary"]
    # Format 1 kept the encoding only in its account of reading.
    told = (re.search(r": (\S+) text, (separated|one column|JSON)", n) for n in summary["notes"])
    return known | {
        "layout": known["layout"] | {"encoding": next((each[1] for each in told if each), None)},
        "target": known["target"] | {"type": summary["task"]},
        "row_rules": known["register"],
        "amounts": old["record"]["amounts"],
        "predictor": _predictor_1_to_2(known["predictor"], summary["task"]),
        "held_out": _held_out_1_to_2(old["record"], store),
        "summary": summary | {"decisions": {}},
        "recipe": {"options": {}, "embed": None, "splitting": {}},
    }


def _held_out_1_to_2(old: Any, store: TensorStore) -> Any:
    def flags(like: str, value: bool) -> str:
        return store.put(np.full(len(store.tensors[like]), value))

    def calibration(saved: Any) -> Any:
        shares = {"true_probability": saved["true_share"], "confidence": saved["winning_share"]}
        return {"outcomes": saved | shares | {"unfamiliar": flags(saved["truth"], False)}}

    parts = {name: calibration(old[name]["outcomes"]) for name in ("calibration", "among_copies")}
    return old | parts | {"is_latest": flags(old["rows"], True)}


def _recipe_shown_by(state: State) -> Recipe:
    """Format 1 did not record the options, but tuning tried only what they left open."""
    summary, embedded = state.summary, state.predictor.embedded
    ks = {k for curve in summary.curves for k in curve.ks}
    options: dict[str, Any] = {
        "k": min(ks) if len(ks) == 1 and summary.rows > 2 else None,
        "ties": state.predictor.voters.ties,
        "objective": summary.objective,
        "select": summary.selection.method if summary.selection else "none",
    }
    if {curve.distance for curve in summary.curves} <= {"plain", "embedding"}:
        options["distance"] = "plain"
    if summary.scores == summary.scores_with_copies != summary.scores_on_new_rows:
        options["copies"] = "ignore"
    embed = embedded[0].embedding.name if embedded else None
    return Recipe(FitOptions(**options), embed, Splitting(), is_recorded=False)


def _with_calibrators(state: State) -> State:
    """Format 1 read its confidence off the outcomes each time, by the winner's share alone."""
    target, voters, held_out = state.target, state.predictor.voters, state.held_out
    if not isinstance(task := target.task, Classification):
        return state
    calibrations, fitted = [], []
    for seen in (held_out.calibration.outcomes, held_out.among_copies.outcomes):
        if len(seen.truth):
            fitted.append(WinnerCalibrator.fit(seen.winning_share, seen.right))
            seen = replace(seen, confidence=fitted[-1].confidence(seen.winning_share))
        calibrations.append(Calibration(seen))
    used = tuple(fitted[: 1 + (len(held_out.copied_rows) >= FEWEST_COPIES)])
    task = replace(task, policy=target.policy(Decisions(), voters.targets), calibrators=used)
    return replace(
        state,
        predictor=replace(state.predictor, voters=replace(voters, task=task)),
        held_out=replace(held_out, calibration=calibrations[0], among_copies=calibrations[1]),
    )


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
