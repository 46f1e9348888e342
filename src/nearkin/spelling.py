"""Naming an option as its user would give it: a flag, a keyword or a field of a request.

Every message is written once, with flags. It is respelled here on its way out to a program.
"""

import re
import warnings
from collections.abc import Iterable

_OPTIONS = (
    "target task bins labels drop features id-column kind sample-weight test group time same "
    "before copies objective seed k metric vote ties max-terms distance select embed threads "
    "device scheduler coverage max-error row encoding separator decimal date-order header-row "
    "sheet missing keep-totals order multi-label positive threshold cost "
    "probabilities top neighbors weight queries on many examples review"
).replace(" ", "|")
_CHOICES = "classify|regress|distance|ignore|balanced_accuracy|dmy|mdy|ymd|none"
_SWITCHES = "keep-totals", "probabilities", "many"
_METHODS = {
    "`nearkin retrain`": "`model.retrain()`",
    "`nearkin export`": "`model.rows()`",
    "`nearkin explain`": "`model.explain()`",
}
_FIELDS = (
    "coverage",
    "max_error",
    "probabilities",
    "top",
    "neighbors",
    "positive",
    "threshold",
    "cost",
)
QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
# What a message quotes is the user's own text, which is matched only so as to be passed over.
_FLAG = re.compile(
    rf"{QUOTED}|{'|'.join(_METHODS)}|(?<![\w/\\.-])--(?P<name>{_OPTIONS})(?![\w-]|\.\w)(?: (?:"
    r"(?<=kind )(?P<column>(?:(?!--)[^=]){1,80})=(?P<kind>\w+)"
    rf"|(?<=cost )(?P<truth>{QUOTED}) (?P<predicted>{QUOTED}) (?P<cost>\d+)"
    rf"|(?P<literal>{QUOTED}|-?\d+(?:\.\d+)?(?!\w))"
    rf"|(?P<word>(?:{_CHOICES})\b|[.,](?=\))"
    r"|(?:(?<=with --drop )|(?<=give --group )|(?<=give --time ))\w+)"
    r"))?"
)


def as_keywords(message: str) -> str:
    """For a caller of Python.

    >>> as_keywords("Give --task regress, --kind zip=category or --date-order.")
    "Give `task='regress'`, `kind={'zip': 'category'}` or `date_order=`."
    """

    def keyword(found: re.Match[str]) -> str:
        if not found["name"]:
            return _METHODS.get(found[0], found[0])
        value = found["literal"] or ("True" if found["name"] in _SWITCHES else "")
        if found["kind"]:
            value = repr({found["column"]: found["kind"]})
        elif found["cost"]:
            value = f"{{({found['truth']}, {found['predicted']}): {found['cost']}}}"
        elif found["word"]:
            value = repr(found["word"])
        return f"`{found['name'].replace('-', '_')}={value}`"

    return _FLAG.sub(keyword, message)


def warn(messages: Iterable[str], stacklevel: int = 3) -> None:
    """Warn the caller of the public function that calls this."""
    for message in messages:
        warnings.warn(as_keywords(message), stacklevel=stacklevel)


def as_fields(message: str, fields: tuple[str, ...] = _FIELDS) -> str:
    """For a client of the server. What is not a request's to give stays its operator's flag."""

    def field(found: re.Match[str]) -> str:
        name = (found["name"] or "").replace("-", "_")
        return f'"{name}"{found[0][len(name) + 2 :]}' if name in fields else found[0]

    return _FLAG.sub(field, message)
