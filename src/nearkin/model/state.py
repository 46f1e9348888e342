"""All that a model is at one moment. An edit makes a new state, and the file holds one."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from nearkin.model import storage
from nearkin.model.cautions import STALE
from nearkin.model.knowledge import Knowledge
from nearkin.model.predictions import Assurance, prediction_columns
from nearkin.model.record import Record
from nearkin.model.soundness import check_sound
from nearkin.model.summary import Summary
from nearkin.reading.columns.truth import with_truth_levels
from nearkin.search.engines import check_device


@dataclass(frozen=True)
class State:
    knowledge: Knowledge
    record: Record
    summary: Summary

    def caveats(self, asked: Assurance) -> Iterator[str]:
        yield from asked.caveats(self.knowledge.target, self.record.calibration)
        if self.summary.is_stale and (asked.coverage or asked.max_error):
            yield STALE

    def predictions(self, features: pl.DataFrame, asked: Assurance) -> pl.DataFrame:
        """The columns that `predict` adds."""
        target, batches = self.knowledge.target, self.knowledge.predictor.answers(features)
        return pl.concat(prediction_columns(each, target, self.record, asked) for each in batches)

    def tally(self) -> dict[str, Any]:
        """For JSON: the rows stored, the edits since validation, and whether those are too many."""
        edits, stale = asdict(self.summary.edits), self.summary.is_stale
        return {"rows": len(self.knowledge.ids), "edits": edits, "stale": stale}

    @property
    def device(self) -> str | None:
        return self.knowledge.predictor.views[0].device

    def on(self, device: str | None) -> Self:
        predictor = self.knowledge.predictor.on(device)
        return replace(self, knowledge=replace(self.knowledge, predictor=predictor))


def read_state(path: Path, device: str | None) -> tuple[State, str]:
    """The state in a file, and the file's checksum."""

    def complete(state: State, version: int) -> State:
        known = _from_format_1(state) if version == 1 else state.knowledge
        predictor = known.predictor.with_embedding(lambda each: each.found_from(path)).on(device)
        state = replace(state, knowledge=replace(known, predictor=predictor))
        check_sound(state.knowledge, state.record, state.summary)
        return state

    check_device(device)
    return storage.read(path, State, complete)


def _from_format_1(state: State) -> Knowledge:
    """Its layout lacks the encoding, which the notes tell, and truth values, which the rows do."""
    known = state.knowledge
    told = (re.search(r": (\S+) text, (separated|one column|JSON)", n) for n in state.summary.notes)
    stored = known.predictor.scope.beside(known.features).to_dict()
    if not known.target.bins:
        stored[known.target.column] = known.target.labels
    columns = tuple(
        with_truth_levels(each, stored[each.name]) if each.name in stored else each
        for each in known.layout.columns
    )
    encoding = next((found[1] for found in told if found), None)
    return replace(known, layout=replace(known.layout, columns=columns, encoding=encoding))
