"""The commands that correct a model's rows, give them back, and train on them again."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from warnings import catch_warnings

from cyclopts import Parameter

from nearkin.cli import flags, results, terminal
from nearkin.cli.files import check_output, deliver, source
from nearkin.errors import listing
from nearkin.files import FileKind
from nearkin.wording import counted

if TYPE_CHECKING:
    from nearkin.model.editing.edits import Edit
    from nearkin.model.state import State

_ABOUT_IDS = "The ids of the rows, as explain and audit show them."
_Ids = Annotated[list[str], Parameter(name="--id", consume_multiple=True, help=_ABOUT_IDS)]


def add(
    model: Path,
    /,
    *data: flags.Data,
    as_json: flags.Json = False,
    reading: flags.Reading = flags.Reading(),
) -> None:
    """Store more labelled rows in a model. Classes may be new.

    Args:
        model: A file that `train` saved.
        data: Files, a folder of class folders, or - for standard input.
    """
    from nearkin.model.editing.edits import Add
    from nearkin.reading import ReadOptions

    def read(state: State) -> Edit:
        edit = Add.reading(state, source(data), ReadOptions(**reading.keywords()))
        terminal.note(*edit.table.notes)
        return edit

    _edit(model, read, "Added", as_json)


def remove(model: Path, /, *, ids: _Ids, as_json: flags.Json = False) -> None:
    """Take rows out of a model, and their values out of its file.

    Args:
        model: A file that `train` saved.
    """
    from nearkin.model.editing.edits import Remove

    _edit(model, lambda _: Remove(ids), "Removed", as_json)


def relabel(
    model: Path,
    /,
    *,
    ids: _Ids,
    to: Annotated[str, Parameter(allow_leading_hyphen=True)],
    as_json: flags.Json = False,
) -> None:
    """Correct the label of rows in a model.

    Args:
        model: A file that `train` saved.
        to: The new class or number.
    """
    from nearkin.model.editing.edits import Relabel

    _edit(model, lambda _: Relabel(ids, [to]), "Relabelled", as_json)


def export(model: Path, /, *, output: flags.Rows = None, as_json: flags.Json = False) -> None:
    """Write a model's rows as they have been corrected, with their ids.

    Args:
        model: A file that `train` saved.
    """
    from nearkin.model.export import exported
    from nearkin.model.io.file import read_state

    check_output(output, None, model)
    deliver([exported(read_state(model)[0])], output, as_json)


def retrain(
    model: Path,
    /,
    *,
    output: flags.Output = None,
    threads: flags.Threads = None,
    device: flags.Device = None,
    as_json: flags.Json = False,
) -> None:
    """Tune and score a model again on its corrected rows, with the same options and ids.

    Args:
        model: A file that `train` saved.
        output: Where to save the new model. By default it replaces the old.
    """
    check_output(output := output or model, FileKind.MODEL)
    with terminal.progress("Training"), catch_warnings(action="ignore"):  # The summary has them.
        from nearkin.model.model import load, state_of

        retrained = load(model, device=device).retrain(threads=threads)
        retrained.save(output)
    results.tell_summary(state_of(retrained).summary, as_json)
    terminal.note(f"Saved {output}")


def _edit(path: Path, edit_for: Callable[[State], Edit], done: str, as_json: bool) -> None:
    from nearkin.model.io.merging import edit_file

    with terminal.progress("Editing"):
        edited = edit_file(path, edit_for)
    tally = edited.state.tally()
    if as_json:
        terminal.say_json({"ids": edited.ids, **tally})
    else:
        which = f"id{'s' * (len(edited.ids) > 1)} {listing(edited.ids)}"
        changed = counted(len(edited.ids), "row")
        terminal.say(f"{done} {changed} ({which}). {path} now has {tally['rows']:,}.")
    terminal.warn(edited.warnings)
