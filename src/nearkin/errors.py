"""The one error that a user can mend, and the wording that its messages share."""

import difflib
from collections.abc import Iterable


class NearkinError(ValueError):
    """Input that the user can mend. The message gives the cause and the remedy."""


def suggest(name: str, known: Iterable[str], *, most: int = 12) -> str:
    """A sentence that offers the nearest of the known names, or else lists them."""
    names = list(known)
    by_folded = {known_name.casefold(): known_name for known_name in names}
    if nearest := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listing(names, most=most)}."


def listing(names: Iterable[object], *, most: int = 5) -> str:
    """The first few names, quoted, and a count of the rest."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def missing_extra(job: str, extra: str) -> NearkinError:
    return NearkinError(
        f'{job} needs the {extra} extra. In nearkin\'s source folder, run: pip install ".[{extra}]"'
    )
