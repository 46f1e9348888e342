"""Which encoding bytes are in: the flag, what they show, what training used, or a guess."""

import codecs
import re
from dataclasses import dataclass
from itertools import islice

from nearkin.reading.blocks import Doubt
from nearkin.reading.formats.streams import File
from nearkin.reading.layout import Layout, is_first_version
from nearkin.reading.options import ReadOptions

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_WESTERN = "cp1252"
# Each further candidate is one more that a short file can be mistaken for.
_CODE_PAGES = (
    *(_WESTERN, "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("koi8-r", "gb18030", "big5hkscs", "euc_jis_2004", "cp932", "cp949"),
)
# chardet's score is a similarity to prose, not a probability. A lone accent fits any code page and
# Spanish passes for Czech, so the commonest code page is favoured by a factor and a head start.
_WESTERN_FACTOR, _WESTERN_HEAD_START = 1.4, 0.01
# Japanese without kana, as in most tables, scores lower than it does misread as Chinese.
_WEIGHTS = {"euc_jis_2004": 3}
# Below the first score chardet has recognised nothing, and above the second, a language.
_LEAST_SCORE, _TELLING_SCORE = 0.004, 0.03
_SAFE_FACTOR = 2
_STRETCH_BYTES = 2**16
_PLAIN_CELLS = 200


@dataclass(frozen=True)
class Encoding:
    name: str
    sure: bool = True
    rival: str | None = None

    def doubts(self, where: str) -> tuple[Doubt, ...]:
        message = (
            f"{where} was read as {self.name} text, but may be in "
            f"{self.rival or 'another encoding'}. If its letters look wrong, give --encoding."
        )
        return () if self.sure else (Doubt(None, message),)


def encoding_of(file: File, options: ReadOptions, layout: Layout | None) -> Encoding:
    """A file's encoding, from the first stretch of it in which encodings differ."""
    if named := file.encoding or options.encoding:
        return Encoding(named)
    with file.path.open("rb") as stream:
        stretches = iter(lambda: stream.read(_STRETCH_BYTES), b"")
        telling = next((stretch for stretch in stretches if not stretch.isascii()), None)
        sample = telling + stream.read(_STRETCH_BYTES) if telling else file.start(_STRETCH_BYTES)
    return encoding_in(sample, layout)


def encoding_in(sample: bytes, layout: Layout | None) -> Encoding:
    """What the bytes show, or else the layout's encoding if they can be in it, or else a guess."""
    first_version = is_first_version(layout)
    found = _detect(sample, (_WESTERN,) if first_version else _CODE_PAGES)
    stored = layout.encoding if layout else None
    if found.name in _UNICODE or not stored or not _fits(sample, stored):
        return Encoding(found.name) if first_version else found
    # chardet can only speak against an encoding that it was offered.
    offered = codecs.lookup(stored).name in _CODE_PAGES and not first_version
    if offered and found.sure and _text(sample, stored) != _text(sample, found.name):
        return Encoding(stored, found.name == _WESTERN, found.name)
    return Encoding(stored)


def _detect(sample: bytes, code_pages: tuple[str, ...]) -> Encoding:
    if sample.isascii() and b"\0" not in sample:
        return Encoding("ascii")
    import chardet  # Slow to import, and most commands do without it.

    words = sample if b"\0" in sample else _words(sample)
    ranking = chardet.detect_all(
        words,
        ignore_threshold=True,
        max_bytes=len(words) + 1,
        include_encodings=("ascii", *_UNICODE, *code_pages),
        compat_names=False,
    )
    # chardet names no encoding for what is not text, which then fails to decode.
    if (first := ranking[0]["encoding"] or "utf-8") not in code_pages:
        return Encoding(first)
    scores = {
        (name := r["encoding"] or ""): r["confidence"] * _WEIGHTS.get(name, 1) for r in ranking
    }
    western = scores.get(_WESTERN, 0) * _WESTERN_FACTOR + _WESTERN_HEAD_START
    best, *others = sorted(
        scores, key=lambda name: -(western if name == _WESTERN else scores[name])
    )
    text = _text(words, best)
    rival = next((name for name in others if _text(words, name) not in (text, None)), None)
    score, rival_score = scores[best], scores.get(rival or "", 0)
    if text != _text(words, _WESTERN):
        return Encoding(best, score - _SAFE_FACTOR * rival_score >= _LEAST_SCORE, rival)
    if rival_score >= max(score, _TELLING_SCORE):
        return Encoding(_WESTERN, False, rival)
    return Encoding(_WESTERN, sure=scores[first] >= _LEAST_SCORE)


def _words(sample: bytes) -> bytes:
    """Each cell with letters, once. chardet scores prose, and figures and repeats drown it."""
    *cells, last = re.split(rb"[,;\t\r\n]+", sample)
    distinct = dict.fromkeys(cells)
    plain = set(islice(filter(re.compile(rb"[A-Za-z]").search, distinct), _PLAIN_CELLS))
    return b",".join([*(cell for cell in distinct if cell in plain or not cell.isascii()), last])


def _fits(sample: bytes, encoding: str) -> bool:
    """Whether the bytes can be in this encoding. Nearly any decode as UTF-16, but to one word."""
    text = None if encoding == "ascii" else _text(sample, encoding)
    return text is not None and bool(re.search(r"[ \r\n]", text) or not re.search(rb"\s", sample))


def _text(sample: bytes, encoding: str) -> str | None:
    """The text of a sample that may end inside a character, or None if it does not decode."""
    try:
        return codecs.getincrementaldecoder(encoding)().decode(sample)
    except (UnicodeError, LookupError):
        return None
