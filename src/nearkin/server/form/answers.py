"""A prediction as the page shows it, with its neighbours as a table."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from nearkin.encode.terms import words
from nearkin.model.prediction.columns import predict
from nearkin.model.prediction.explanations import Explanation, explain_rows
from nearkin.model.prediction.neighbors import Neighbor
from nearkin.model.prediction.options import PredictOptions
from nearkin.model.state import State
from nearkin.model.summary import STALE
from nearkin.server.form.fields import Field, Form
from nearkin.server.form.phrases import COVERAGE, caption, percent, plainly
from nearkin.server.form.readings import Read, Reading, are_sound, read_fields
from nearkin.wording import NO_LABEL, counted, figure

_MOST_VOTERS, _MOST_CLASSES = 5, 8


@dataclass(frozen=True)
class Chance:
    label: str
    probability: float
    percent: str
    predicted: bool


@dataclass(frozen=True)
class Cell:
    """`parts` make up the value. Every second one is a word shared with the row that was asked."""

    parts: list[str]
    mark: Literal["same", "differs", "differs most"] | None = None


@dataclass(frozen=True)
class Compared:
    """A stored row, with a cell for each field of the form."""

    id: str
    label: str
    share: str
    runner_up: bool
    cells: list[Cell]


@dataclass(frozen=True)
class Answer:
    """`asked` is the row as it was read, with a cell for each field of the form."""

    prediction: str
    reliability: str
    chances: list[Chance]
    warnings: list[str]
    asked: list[Cell]
    neighbors: list[Compared]
    vote: str


@dataclass(frozen=True)
class Answered:
    """There is no `answer` if a field could not be read."""

    revision: str
    readings: list[Reading]
    answer: Answer | None


def answered(state: State, form: Form, revision: str, cells: Mapping[str, str]) -> Answered:
    found = read_fields(form.inputs, cells)
    answer = _answer(state, form, found) if are_sound(found) else None
    return Answered(revision, [each.reading for each in found], answer)


def _as_row(found: Sequence[Read], blank: pl.DataFrame) -> pl.DataFrame:
    """The row of nulls that is `blank`, with the values that were read."""
    values = {each.reading.name: each.value for each in found if each.value is not None}
    return pl.DataFrame([values.get(each.name, each).cast(each.dtype) for each in blank])


def _answer(state: State, form: Form, found: Sequence[Read]) -> Answer:
    row = _as_row(found, state.inputs.clear(1))
    (explanation,) = explain_rows(state, row, None, _MOST_VOTERS)
    doubts = [f"{e.name}: {e.message}" for _, e in found if e.status == "warning"]
    if explanation.prediction is None:
        return Answer("No answer", _about_scope(state), [], doubts, [], [], "")

    has_classes = explanation.confidence is not None
    asked = PredictOptions(None if has_classes else COVERAGE, probabilities=has_classes)
    columns = predict(state, row, asked).row(0, named=True)
    warnings = [*_caveats(state, row, explanation, asked), *doubts]
    neighbors = _compared(state, form, explanation)
    shared = {word for each in neighbors for cell in each.cells for word in cell.parts[1::2]}
    own = [Cell(_parts(each, explanation.values[each.name], shared)) for each in form.inputs]
    if has_classes:
        prediction = caption(state.target, explanation.prediction)
        reliability = f"Confidence {percent(columns['confidence'])}"
    else:
        prediction, reliability = figure(explanation.prediction), _interval(columns)
    chances = _chances(state, explanation, columns) if has_classes else []
    return Answer(prediction, reliability, chances, warnings, own, neighbors, _vote(explanation))


def _caveats(
    state: State, row: pl.DataFrame, explanation: Explanation, asked: PredictOptions
) -> Iterator[str]:
    if explanation.unfamiliar:
        yield "This row is unfamiliar: no stored row is close to it, so the answer may be far off."
    if explanation.overturned:
        yield explanation.overturned
    # The top of the page says that the model is stale.
    yield from (plainly(each) for each in asked.caveats(state) if each != STALE)
    for each in state.predictor.embedded:
        if each.embedding.count_cut(row[each.column]):
            yield f"{each.column}: Only the first {each.embedding.most_tokens:,} tokens were read."


def _about_scope(state: State) -> str:
    same, before = state.predictor.scope.names.values()
    rules = [f"the same {same}"] * bool(same) + [f"an earlier {before}"] * bool(before)
    return f"A neighbour must have {' and '.join(rules)}, and no stored row does."


def _interval(columns: Mapping[str, Any]) -> str:
    ends = columns["lower"], columns["upper"]
    if not all(end is not None and math.isfinite(end) for end in ends):
        return "No interval can be given."
    return f"{COVERAGE:.0%} interval: {' to '.join(map(figure, ends))}"


def _chances(state: State, explanation: Explanation, columns: Mapping[str, Any]) -> list[Chance]:
    """Classes keep their order. Of many, only the predicted and the likeliest are shown."""
    target = state.target
    names, captions = target.names, target.captions
    truth, _ = target.truth(pl.Series([explanation.prediction]).cast(pl.String))
    is_predicted = state.predictor.voters.task.members(truth)[0]
    chances = {code: columns[f"probability_{names[code]}"] for code in target.order}
    codes = sorted(chances, key=lambda code: (not is_predicted[code], -chances[code]))
    codes = codes[: max(_MOST_CLASSES, int(is_predicted.sum()))]
    if target.is_ordered or len(codes) == len(chances):
        codes = [code for code in chances if code in codes]
    return [
        Chance(captions[c], chances[c], percent(chances[c]), bool(is_predicted[c])) for c in codes
    ]


def _vote(explanation: Explanation) -> str:
    voters, shown = counted(explanation.voters, "stored row"), explanation.neighbors
    how = "weighted mean" if explanation.confidence is None else "vote"
    if explanation.voters == len(shown):
        return f"The answer is the {how} of {voters}."
    share = percent(sum(each.share for each in shown))
    return f"The answer is the {how} of {voters}. The leading {len(shown)} had {share} of the vote."


def _compared(state: State, form: Form, explanation: Explanation) -> list[Compared]:
    rows = {each.id: each for each in (*explanation.neighbors, explanation.runner_up) if each}
    names = dict(zip(state.target.labels.to_list(), state.target.names, strict=True))
    rival = explanation.runner_up.id if explanation.runner_up else None
    return [
        Compared(
            str(each.id),
            names.get(each.label) or form.target.shown(each.label) or NO_LABEL,
            percent(each.share),
            each.id == rival,
            [_cell(field, explanation.values[field.name], each) for field in form.inputs],
        )
        for each in rows.values()
    ]


def _cell(field: Field, own: Any, neighbor: Neighbor) -> Cell:
    name, theirs, adds = field.name, neighbor.values[field.name], neighbor.adds or {}
    # Excerpts that are equal prove nothing, but only the columns of the distance are in `agrees`.
    is_same = name in (neighbor.agrees or ()) if name in adds else theirs == own
    if field.column.kind == "text":
        # A model of characters or embeddings names no terms, and then any word in common is shown.
        terms = neighbor.shared_terms or set(words(own or "")) & set(words(theirs or ""))
        shared = {word for term in terms for word in term.split()}
        return Cell(_parts(field, theirs, shared), "same" if is_same else None)
    if is_same:
        return Cell([field.shown(theirs)], "same")
    is_most = len(adds) > 1 and 0 < adds.get(name, 0) == max(adds.values())
    return Cell([field.shown(theirs)], "differs most" if is_most else "differs")


def _parts(field: Field, value: Any, shared: set[str]) -> list[str]:
    if not (shared and value and field.column.kind == "text"):
        return [field.shown(value)]
    # Twice over, a word is still one word, except in a script that has no spaces to end it.
    patterns = (
        re.escape(word) if len(words(word * 2)) > 1 else rf"(?<!\w){re.escape(word)}(?!\w)"
        for word in sorted(shared, key=len, reverse=True)
    )
    return re.split(f"({'|'.join(patterns)})", value, flags=re.IGNORECASE)
