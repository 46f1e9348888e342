"""All that a model is at one moment. An edit makes a new state, and the file holds one."""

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


@dataclass(frozen=True)
class _Checked(State):
    """A state from a file, which is refused as it is built if its parts do not fit together."""

    def __post_init__(self) -> None:
        check_sound(self.knowledge, self.record, self.summary)


def read_state(path: Path, device: str | None) -> tuple[State, str]:
    """The state in a file, and the file's checksum."""
    check_device(device)
    found, checksum = storage.read(path, _Checked)
    return State(found.knowledge, found.record, found.summary).on(device), checksum
