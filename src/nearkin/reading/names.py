"""Column names: making them usable, and finding them again under another spelling."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from nearkin.errors import NearkinError, suggest


def tidy_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).replace("\ufeff", "").split())


def folded(name: str) -> str:
    return tidy_name(name).casefold()


def made_up_name(position: int) -> str:
    return f"column_{position + 1}"


def is_made_up(name: str) -> bool:
    """Whether a name is one that we, pandas or Excel give to a column that has none."""
    return bool(re.fullmatch(r"column_?\d+|unnamed: \d+", folded(name)))


def distinct_names(typed: Iterable[str]) -> list[str]:
    """Trimmed names, with blank ones named by position and repeats numbered from 2."""
    wanted = [tidy_name(name) or made_up_name(position) for position, name in enumerate(typed)]
    taken = set(wanted)
    copies: dict[str, int] = {}
    names = []
    for name in wanted:
        candidate = name
        while name in copies and candidate in taken:
            copies[name] += 1
            candidate = f"{name}_{copies[name]}"
        copies.setdefault(name, 1)
        taken.add(candidate)
        names.append(candidate)
    return names


def pair_names(wanted: Sequence[str], present: Sequence[str]) -> dict[str, str]:
    """Each wanted name's spelling among those present: exact, or else but for case and padding."""
    exact = set(wanted) & set(present)
    loose = {folded(name): name for name in reversed(present) if name not in exact}
    return {
        name: name if name in exact else loose.pop(folded(name))
        for name in wanted
        if name in exact or folded(name) in loose
    }


def resolve(name: str | int, known: Sequence[str]) -> str:
    """The column that a user means by `name`, or by its number where the columns have no names."""
    if not isinstance(name, str) and str(name) not in known and made_up_name(name) in known:
        return made_up_name(name)
    name = str(name)
    if found := pair_names([name], known):
        return found[name]
    raise NearkinError(f"There is no column {name!r}. {suggest(name, known)}")
