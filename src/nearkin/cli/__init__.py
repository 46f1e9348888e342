"""The command line. It parses and prints; the work is done below it.

Commands import what they need when they run, so that `--help` loads no numerical library.
"""

import errno
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from cyclopts import App, CycloptsError, Parameter

from nearkin.cli import terminal
from nearkin.cli.commands import audit, evaluate, inspect, train
from nearkin.cli.demo import demo
from nearkin.cli.editing import add, export, relabel, remove, retrain
from nearkin.cli.explaining import explain
from nearkin.cli.flags import UnknownFlagError
from nearkin.cli.matching import dedupe, match
from nearkin.cli.predicting import predict
from nearkin.cli.serving import serve
from nearkin.cli.unlabelled import impute, outliers, similar
from nearkin.errors import NearkinError, with_flags
from nearkin.garbage import collect_rarely

_COMMANDS: tuple[Callable[..., None], ...] = (
    *(demo, inspect, train, predict, evaluate, explain, audit),
    *(add, remove, relabel, export, retrain, serve),
    *(similar, outliers, impute, match, dedupe),
)
_USAGE_ERROR, _BROKEN_PIPE, _INTERRUPTED = 2, 1, 130
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

app = App(
    name="nearkin",
    help="Predict from the most similar known examples, for tables and text.",
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False, show_default=False),
    result_action="return_none",
    suppress_keyboard_interrupt=False,
)
for place, function in enumerate(_COMMANDS):
    app.command(function, sort_key=place)
app.register_install_completion_command(help="Set up tab completion in your shell.")


def main(arguments: Sequence[str] | None = None) -> int:
    _replace_closed_streams()
    if arguments is None:  # The process is ours.
        collect_rarely()
    try:
        app(arguments, print_error=False, exit_on_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        command = " ".join(["nearkin", *(error.command_chain or ())])
        terminal.complain(f"{error} See `{command} --help`.")
        return _USAGE_ERROR
    except UnknownFlagError as error:
        terminal.complain(f"There is no flag {error}. Add --help to see the command's flags.")
        return _USAGE_ERROR
    except NearkinError as error:
        terminal.complain(with_flags(error))
        return _USAGE_ERROR
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # The reader has gone, as `head` does.
        _discard_output()
        return _BROKEN_PIPE
    except OSError as error:
        if error.errno not in _DISK_FULL:
            raise
        _discard_output()
        terminal.complain(f"Cannot write the output: {error.strerror}. Make room, and try again.")
        return _USAGE_ERROR
    return 0


def _replace_closed_streams() -> None:
    """After `<&-` or `>&-` Python has None for the stream, and the next file gets its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115 (for good)


def _discard_output() -> None:
    """Or Python would fail again on flushing it at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
