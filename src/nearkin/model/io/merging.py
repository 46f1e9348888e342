"""Saving edits to a file that another writer may have edited in the meantime."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from nearkin.errors import NearkinError, listing, with_flags
from nearkin.files import locked
from nearkin.model.editing.edits import Add, Edit, Edited, Relabel, Remove
from nearkin.model.io.file import MODEL_FILE, checksum_of, read_state, write_state
from nearkin.model.spelled import spelled
from nearkin.model.state import State
from nearkin.model.summary import Edits, Summary


@dataclass
class SourceFile:
    """A file that a model was read from or written to, and the edits that it lacks."""

    path: Path
    checksum: str
    summary: Summary
    unsaved: list[tuple[Edit, list[Any]]] = field(default_factory=list)
    """Each edit, with the ids of its rows."""

    @property
    def is_outdated(self) -> bool:
        return checksum_of(self.path) not in (self.checksum, None)

    def merged(self, ours: State) -> tuple[State, dict[str, Any]]:
        """What the file holds now, with our edits made again; and the ids that had to change."""
        state, _ = read_state(self.path, ours.device)
        if _training(state.summary) != _training(self.summary):
            raise self._conflict("It now holds another model.")
        moved: dict[str, Any] = {}
        for edit, ids in self.unsaved:
            if isinstance(edit, Remove | Relabel):
                edit = replace(edit, ids=[moved.get(spelled(each), each) for each in edit.ids])
            try:
                state, new_ids, _ = edit.apply(state)
            except NearkinError as error:
                raise self._conflict(with_flags(error)) from error
            if isinstance(edit, Add):
                moved |= {
                    str(old): new for old, new in zip(ids, new_ids, strict=True) if old != new
                }
        return state, moved

    def _conflict(self, cause: str) -> NearkinError:
        return NearkinError(
            f"Another program has changed {self.path}, and these edits no longer apply to it. "
            f"{cause} Nothing was saved: load it again, or save under another name."
        )


def edit_file(path: Path, make: Callable[[State], Edit]) -> Edited:
    """Load, edit and save, with no other writer in between."""
    MODEL_FILE.check_readable(path)
    with locked(path):
        state, _ = read_state(path)
        edited = make(state).apply(state)
        write_state(path, edited.state)
    return edited


def about_moved_ids(moved: dict[str, Any]) -> str:
    return (
        "Another program added rows to the file first, and took the same positions. "
        f"The ids {listing(moved)} are now {listing(moved.values())}."
    )


def _training(summary: Summary) -> str:
    """What training found, which no edit changes. As text, since NaN does not equal itself."""
    text = json.dumps(asdict(replace(summary, edits=Edits(), warnings=())), default=float)
    # A number need not come back from the file with the type that it had.
    return json.dumps(json.loads(text, parse_int=float))
