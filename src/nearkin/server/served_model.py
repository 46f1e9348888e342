"""The served model, kept in step with its file in both directions."""

import logging
from collections.abc import Callable
from copy import copy
from pathlib import Path
from threading import Lock

from nearkin.errors import NearkinError, with_flags
from nearkin.files import locked
from nearkin.model.editing.edits import Edit, Edited
from nearkin.model.io.file import checksum_of, read_state, write_state
from nearkin.model.prediction.columns import predict
from nearkin.model.prediction.explanations import explain_rows
from nearkin.model.prediction.options import PredictOptions
from nearkin.model.state import State
from nearkin.search import within

_log = logging.getLogger(__name__)

_Stamp = tuple[int, int, int] | None


class UnsavedError(Exception):
    """A sound edit that the file could not take. It is not in the served model either."""


class ServedModel:
    def __init__(self, path: Path, device: str | None) -> None:
        self._path, self._device, self._lock = path, device, Lock()
        self._seen = self._stamp()
        self.current = self._read()
        """The state and its file's checksum, which other threads see change together."""

    @property
    def state(self) -> State:
        return self.current[0]

    @property
    def is_outdated(self) -> bool:
        """Quick enough to ask on every request."""
        return self._stamp() != self._seen

    def reload(self) -> None:
        """Load the file's model. While the file cannot be read, the last good model serves."""
        with self._lock:
            if (stamp := self._stamp()) == self._seen:
                return
            try:
                self._load()
            except NearkinError as error:
                _log.warning("Still serving the model as it was. %s", with_flags(error))
            self._seen = stamp

    def apply(self, makers: list[Callable[[State], Edit]]) -> list[Edited | Exception]:
        """Make each edit that can be made, and save once. Only then do predictions see them."""
        try:
            with locked(self._path):
                with self._lock:
                    self._load()
                state, outcomes = _apply_each(self.state, makers)
                if state is not self.state:
                    with self._lock:
                        self.current = state, write_state(self._path, state)
                        self._seen = self._stamp()
        except NearkinError as error:
            raise UnsavedError(f"Nothing was changed. {with_flags(error)}") from error
        return outcomes

    def _load(self) -> None:
        if checksum_of(self._path) != self.current[1]:
            self.current = self._read()

    def _read(self) -> tuple[State, str]:
        state, checksum = read_state(self._path, self._device)
        _warm(state)
        return state, checksum

    def _stamp(self) -> _Stamp:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size


def _apply_each(
    state: State, makers: list[Callable[[State], Edit]]
) -> tuple[State, list[Edited | Exception]]:
    outcomes: list[Edited | Exception] = []
    for make in makers:
        try:
            edited = make(state).apply(state)
        except Exception as error:  # It goes to its own sender, and the other edits go ahead.
            outcomes.append(error)
        else:
            state = edited.state
            outcomes.append(edited)
    return state, outcomes


def _warm(state: State) -> None:
    """Build the indexes, and compile what a search, a wide tie or an added row would call for."""
    row = state.inputs[:1]
    predict(state, row, PredictOptions())
    list(explain_rows(state, row, None))
    for view in state.predictor.views:
        index, point = copy(view.table.index), view.table.points[:1]
        index.add(point)
        index.search(point, 1)
        within(index, point, 0.0)
