"""CSV, TSV and other delimited text."""

import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, dropwhile
from typing import TypeVar

from nearkin.errors import NearkinError
from nearkin.reading.blocks import Block, Origin
from nearkin.reading.formats.body import blocks_of
from nearkin.reading.formats.encodings import encoding_of
from nearkin.reading.formats.grids import WIDTH, Splitter
from nearkin.reading.formats.streams import File, chunks
from nearkin.reading.layout import Layout, is_first_version
from nearkin.reading.names import folded
from nearkin.reading.options import ReadOptions

Piece = TypeVar("Piece")

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SAMPLE_CHARACTERS = 2**14
_SAMPLE_LINES = 100
_VECTOR = re.compile(r"\[(?:[-+.,;\s\deE()]|np\.float)++\]")


def read_delimited(file: File, options: ReadOptions, layout: Layout | None) -> Iterator[Block]:
    encoding = encoding_of(file, options, layout)
    text = chunks(file, encoding.name)
    first = next(text, "")
    if not first or first.isspace():
        raise NearkinError(f"{file.name} is empty.")
    if first.count("\0", 0, _SAMPLE_CHARACTERS) > min(len(first), _SAMPLE_CHARACTERS) / 4:
        raise NearkinError(
            f"{file.name} is not {encoding.name} text. If it is text, give --encoding."
        )
    separator = options.separator or _separator(_sample(first, options, layout), file.name, layout)
    spelled = _SEPARATORS.get(separator or "", "spaces" if separator == " " else repr(separator))
    form = f"separated by {spelled}" if separator else "one column"
    backslashes = False if is_first_version(layout) else None
    splitter = Splitter(file.name, separator, backslashes).knowing(first)
    form += ", quotes escaped by backslashes" if splitter.backslashes else ""
    grids = _one_ahead(splitter.grids(_one_ahead(chain([first], text))))
    origin = Origin(file.name, "line", separator=separator, encoding=encoding.name)
    doubts = encoding.doubts(file.name)
    for block in blocks_of(grids, origin, f"{encoding.name} text, {form}", options, layout):
        yield replace(block, doubts=doubts + block.doubts)
        doubts = ()


def _one_ahead(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """Make the next piece while this one is used: decoding and looking rows over take one core."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, pieces, None)
        while (piece := coming.result()) is not None:
            coming = pool.submit(next, pieces, None)
            yield piece


def _sample(text: str, options: ReadOptions, layout: Layout | None) -> list[str]:
    """The first lines that hold anything, from the header on. Only a very long one is cut."""
    skipped = options.header_row - 1 if isinstance(options.header_row, int) else 0
    if not is_first_version(layout):
        # The commas and spaces in a vector would outnumber those that part the cells.
        text = _VECTOR.sub("[]", text, count=10 * _SAMPLE_LINES)
    lines = re.split(r"\r\n|\n|\r", text, maxsplit=min(skipped, len(text)) + _SAMPLE_LINES)
    sample: list[str] = []
    for line in filter(str.strip, lines[skipped:-1]):
        sample.append(line[:_SAMPLE_CHARACTERS].replace("\0", ""))
        if len(sample) > 2 and sum(map(len, sample)) > _SAMPLE_CHARACTERS:
            break
    return sample


def _separator(lines: list[str], name: str, layout: Layout | None) -> str | None:
    sample = "".join(f"{line}\n" for line in lines)
    candidates = [separator for separator in _SEPARATORS if separator in sample]
    if "," in candidates and (others := [c for c in candidates if _holds_commas(lines, c)]):
        candidates = others
    # A mark that the header lacks, such as the one between tags, yields to one on every line.
    candidates = [c for c in candidates if all(c in line for line in lines)] or candidates
    stored = layout.separator if layout else None
    # A separator that had to be named is not found again, and one line cannot show a pattern,
    # though commas beside another separator are likely to be decimal marks.
    named = stored not in (*_SEPARATORS, " ")
    if stored and stored in sample and (named or (len(lines) == 1 and stored not in ", ")):
        candidates = [stored]
    # Spaces part words far more often than cells, so they are offered only between numbers.
    if not candidates and lines and re.match(r" *[-+.\d][-+.\deE]* +[-+.\d]", lines[-1]):
        candidates = [" "]
    if len(candidates) > 1:
        import clevercsv  # It takes a quarter of a second, and most files have one candidate.

        dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
        even = [c for c in candidates if len(lines) > 2 and _splits_evenly(lines, c)]
        candidates = [dialect.delimiter] if dialect and dialect.delimiter else even
        if stored in candidates:
            candidates = [stored]
        if len(candidates) > 1:
            either = " or ".join(_SEPARATORS[c] for c in candidates)
            raise NearkinError(f"{name} could be separated by {either}. Give --separator.")
    if not candidates or _is_one_column(sample, Splitter(name, candidates[0]), layout):
        return None
    return candidates[0]


def _splits_evenly(lines: list[str], separator: str) -> bool:
    counts = {re.sub('"[^"]*"', "", line).count(separator) for line in lines}
    return len(counts) == 1 and 0 not in counts


def _holds_commas(lines: list[str], separator: str) -> bool:
    """Whether `separator` makes a table whose commas all belong to its words and numbers.

    A program that parts cells with commas quotes those inside them. Any other has no need to, so
    with `Weight, kg;Height, cm` above `71,5;180,5` the commas too fall evenly on every line.
    """
    table = list(dropwhile(lambda line: separator not in line, lines))
    if separator == "," or len(table) < 2 or not _splits_evenly(table, separator):
        return False
    text = "\n".join(table)
    if re.search(r"(?<!\d),(?! )|,(?![ \d])", text):
        return False
    # A line above may be a title, or the header of `tags, y` over `a;b, yes`.
    headed = len(table) < len(lines) and _splits_evenly(lines[-len(table) - 1 :], ",")
    return not headed or (", " in table[0] and ", " not in table[-1])


def _is_one_column(sample: str, splitter: Splitter, layout: Layout | None) -> bool:
    """Whether the supposed separator is only punctuation, as the commas in sentences are."""
    widths = [width for grid in splitter.grids([sample]) for width in grid[WIDTH]]
    first, *rest = sample.splitlines()
    columns = layout.columns if layout else ()
    names = {folded(column.name) for column in columns}
    punctuation = not re.search(f"{re.escape(splitter.separator or '')}[^ ]", sample)
    if widths[0] > 1:
        # With no header to go by, only a model of one text can tell sentences from cells.
        features = [column.kind for column in columns if column.kind not in ("id", "empty")]
        named = names & {folded(cell) for cell in first.split(splitter.separator)}
        return punctuation and "text" in features and len(features) <= 2 and not named
    if folded(first.strip('"')) in names or max(widths) == 1:
        return True
    if all(re.fullmatch(r"\W?\d[\d.]*(,\d+)?", line) for line in rest):
        return True
    if punctuation and not re.search(r"(?m)(^|, )[-+]?[\d.]+(,|$)", sample) and " " not in first:
        return True
    # Under a title, a table's lines agree on their width. Sentences do not.
    table = widths[next(row for row, width in enumerate(widths) if width > 1) :]
    agreeing = Counter(width for width in table if width > 1).most_common(1)[0][1]
    return agreeing < 2 or agreeing <= 0.6 * len(table)
