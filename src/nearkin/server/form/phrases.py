"""Values and messages for a person who has no command line."""

import re
from datetime import date, datetime, time
from typing import Any

from nearkin.errors import with_flags
from nearkin.model.targets import Target
from nearkin.number_format import NumberFormat
from nearkin.server.refusals import abridged
from nearkin.spelling import QUOTED
from nearkin.wording import NO_LABEL

COVERAGE = 0.9
_FLAG = r"(?<![\w-])--(?=[a-z])"
# What a message says with flags, in the terms of the page. Other sentences with flags are left out.
_REWORDED = {
    r"^the table, row \d+: | \((?:see )?--[^)]*\)| under --same or --before": "",
    r"^--[a-z-]+(?= ['\"])": "Column",
    r"\bGive --decimal": "Choose the decimal mark below",
    r"\bgive --decimal(?: with a comma)?": "choose the decimal mark below",
    r"\bGive --date-order": "Choose the order of dates below",
    r"\bgive --date-order": "choose the order of dates below",
    r"that --coverage\. Ask for less, or train on more rows": f"a {COVERAGE:.0%} interval",
    r"Give the encoding with --encoding, or save": "Save",
    r"(?<=give )--encoding": "the file again, saved as UTF-8",
    r"Give --separator": "Save it as xlsx",
    r"--sheet chooses another": "For another, save that sheet on its own",
    r", or check --separator and --header-row|, or check --header-row": "",
}
_SENTENCE = re.compile(rf"(?:{QUOTED}|[^.]|\.(?! ))+\.? ?|\. ")


def plainly(message: str | Exception) -> str:
    """A message that was written for the command line, without its flags and commands."""
    text = message if isinstance(message, str) else with_flags(message)
    for flagged, plain in _REWORDED.items():
        text = _outside_quotes(flagged, plain, text)
    cause, *remedies = _SENTENCE.findall(text) or [""]
    kept = (each for each in remedies if not re.search(f"{_FLAG}|`", re.sub(QUOTED, "", each)))
    return abridged((_outside_quotes(_FLAG, "", cause) + "".join(kept)).strip())


def _outside_quotes(pattern: str, replacement: str, text: str) -> str:
    """What a message quotes is the user's own text."""
    return re.sub(f"({QUOTED})|{pattern}", lambda found: found[1] or replacement, text)


def shown(value: Any, numbers: NumberFormat = NumberFormat()) -> str:
    """A cell, in the page's one format for its kind."""
    match value:
        case None:
            return "(missing)"
        case int() | float():
            return numbers(value)
        case datetime() if value.time() != time.min:
            return f"{shown(value.date())}, {value.time()}"
        case date():
            return f"{value.day} {value:%b} {value.year}"
    return str(value)


def caption(target: Target, label: Any) -> str:
    """A class, with the amounts of its bin; a set of labels; or a stored row's amount."""
    captions = dict(zip(target.labels.to_list(), target.captions, strict=True))
    return captions.get(label) or shown(label) or NO_LABEL


def percent(share: float) -> str:
    return f"{share:.1%}"
