"""The one error that a user can mend, and the wording that its messages share."""

import difflib
import json
from collections.abc import Iterable

from nearkin.spelling import as_keywords


class NearkinError(ValueError):
    """Input that the user can mend. The message gives the cause and the remedy.

    Examples
    --------
    >>> import nearkin
    >>> try:
    ...     nearkin.read([{"a": 1}], decimal=";")
    ... except nearkin.NearkinError as error:
    ...     print(error)
    `decimal=` cannot be ';'. Choose from '.', ','.
    """

    def __str__(self) -> str:
        return as_keywords(with_flags(self))


class KeywordError(NearkinError, TypeError):
    """A keyword that does not exist, which Python itself reports as a `TypeError`."""


def with_flags(error: Exception) -> str:
    """An error's message as it was written: for the command line, or to go into another."""
    return Exception.__str__(error) if isinstance(error, NearkinError) else str(error)


def suggest(name: str, known: Iterable[str], *, most: int = 12, lead: str = "Choose from") -> str:
    """A sentence that offers the nearest of the known names, or else lists them."""
    names = list(known)
    by_folded = {known_name.casefold(): known_name for known_name in names}
    if nearest := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"{lead} {listing(names, most=most)}."


def listing(names: Iterable[object], *, most: int = 5) -> str:
    """The first few names, quoted, and a count of the rest."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def missing_extra(job: str, extra: str) -> NearkinError:
    """nearkin is in no index, so the command names wherever it was installed from."""
    from importlib.metadata import distributions

    records = (each.read_text("direct_url.json") for each in distributions(name="nearkin"))
    origin = json.loads(next(records, None) or "{}")
    if "url" not in origin or origin.get("dir_info", {}).get("editable"):
        how = f'In nearkin\'s source folder, run: pip install --editable ".[{extra}]"'
    elif vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
        how = f'Run: pip install "nearkin[{extra}] @ {url}"'
    else:
        how = f'Run: pip install "nearkin[{extra}] @ {origin["url"]}"'
    return NearkinError(f"{job} needs the {extra} extra. {how}")
