"""The commands that find rows that are one thing: `match` and `dedupe`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from nearkin.cli import flags, terminal
from nearkin.cli.files import check_output, check_report, deliver, reporting, source, tell_writing
from nearkin.cli.unlabelled import source_of
from nearkin.errors import NearkinError
from nearkin.plain_text import aligned, on_one_line
from nearkin.wording import counted

if TYPE_CHECKING:
    from nearkin.matching.one_list import Duplicates
    from nearkin.matching.review import Comparison
    from nearkin.matching.two_lists import Matching

_SHOWN, _WIDEST = 3, 90

Examples = Annotated[
    Path | None, Parameter(help="Pairs with known answers: left_id, right_id and match.")
]
Review = Annotated[
    Path | None,
    Parameter(help="Write the least certain pairs here, to answer and pass back as --examples."),
]
Same = Annotated[str | None, Parameter(help="Only rows that agree in this column can be one.")]
Embed = Annotated[
    str | None,
    Parameter(help="Also compare by this sentence-transformers model. Needs the embed extra."),
]


def match(
    left: flags.Data,
    right: flags.Data,
    /,
    *,
    on: tuple[str, ...] = (),
    many: bool = False,
    threshold: float | None = None,
    examples: Examples = None,
    review: Review = None,
    same: Same = None,
    embed: Embed = None,
    output: flags.Rows = None,
    report: flags.Report = None,
    kind: flags.Kinds = (),
    threads: flags.Threads = None,
    as_json: flags.Json = False,
    columns: flags.Columns = flags.Columns(),
    reading: flags.Reading = flags.Reading(),
) -> None:
    """For each row of one list, find the row of another that is the same thing.

    Args:
        left: The list whose every row gets a line.
        right: The list to look in.
        on: LEFTCOL=RIGHTCOL: compare only these columns. Repeat it for several.
        many: Let several left rows share a right one.
        threshold: Match from this confidence up. By default it follows from the data.
    """
    _check_outputs(output, review, report, examples, left, right, embed)
    with terminal.progress("Reading"):
        from nearkin.matching.two_lists import Matching
        from nearkin.model.options import core_limit

        given, other = source_of((left,), kind, columns, reading, same=same), source((right,))
        with core_limit(threads):
            found = Matching.of(given, other, on, examples, embed, many=many, threshold=threshold)
    terminal.note(*dict.fromkeys(note for each in found.lists for note in each.table.notes))
    facts = {
        "matched": int(found.links.matched.sum()),
        "threshold": found.links.threshold,
        "columns": [each._asdict() for each in found.pairings],
        "agreements": [each._asdict() for each in found.links.agreements],
        "warnings": list(found.warnings()),
    }
    deliver([found.lines()], output, as_json, **facts)
    _write_review(found.comparison, review)
    if not as_json:
        terminal.remark(_about_matches(found), aside=output is None)
    terminal.warn(found.warnings())
    if report:
        with reporting(report):
            from nearkin.report import write_match_report

            write_match_report(found, report)


def dedupe(
    *data: flags.Data,
    threshold: float = 0.5,
    examples: Examples = None,
    review: Review = None,
    same: Same = None,
    embed: Embed = None,
    output: flags.Rows = None,
    report: flags.Report = None,
    kind: flags.Kinds = (),
    threads: flags.Threads = None,
    as_json: flags.Json = False,
    columns: flags.Columns = flags.Columns(),
    reading: flags.Reading = flags.Reading(),
) -> None:
    """Group the rows of one list that are the same thing.

    Args:
        data: Files to join by column name, a folder of documents, or - for standard input.
        threshold: Merge two groups from this chance up that they are one. 0.5 by default.
    """
    _check_outputs(output, review, report, examples, *data, embed)
    with terminal.progress("Reading"):
        from nearkin.matching.one_list import Duplicates
        from nearkin.model.options import core_limit
        from nearkin.model.prediction.columns import beside
        from nearkin.reading import cells_for

        given = source_of(data, kind, columns, reading, same=same)
        with core_limit(threads):
            found = Duplicates.of(given, examples, embed, threshold)
    terminal.note(*(table := found.rows.table).notes)
    terminal.warn(found.warnings())
    sizes = found.groups.sizes
    facts = {"clusters": len(sizes), "duplicates": len(found.rows) - len(sizes)}
    deliver([beside(cells_for(table, output), found.columns())], output, as_json, **facts)
    _write_review(found.comparison, review)
    if not as_json:
        terminal.remark(_about_groups(found), aside=output is None)
    if report:
        with reporting(report):
            from nearkin.report import write_dedupe_report

            write_dedupe_report(found, report)


def _check_outputs(
    output: Path | None,
    review: Path | None,
    report: Path | None,
    examples: Path | None,
    *inputs: str | None,
) -> None:
    from nearkin.matching.review import check_review

    check_output(output, None, examples, *inputs)
    check_review(review, examples, *inputs)
    check_report(report, {"--output": output, "--review": review}, examples, *inputs)
    if output and review and output.resolve() == review.resolve():
        raise NearkinError("--output and --review name one file. Give each its own.")


def _write_review(comparison: Comparison, path: Path | None) -> None:
    from nearkin.reading import write_table

    if path is not None:
        tell_writing(write_table([comparison.review()], path), path)
        terminal.note(f"Put yes or no under match there, and run again with --examples {path}.")


def _about_matches(found: Matching) -> Iterator[str]:
    (left, right), links = found.lists, found.links
    yield "Compared: " + "; ".join(f"{each.name} (by {each.by})" for each in found.pairings)
    for side, unused in zip(("left", "right"), found.unused(), strict=True):
        if unused:
            yield f"Not compared on the {side}: {', '.join(unused)}"
    yield (
        f"Matched: {links.matched.sum():,} of {counted(len(left), 'left row')}, among "
        f"{len(right):,} on the right, from a confidence of {links.threshold:.2f} up."
    )
    if links.agreements:
        yield from ("", "How alike each column is. The first decided most.")
        shares = [(name, f"{a:.0%}", f"{b:.0%}") for name, a, b in links.agreements]
        yield from aligned([("column", "in matches", "in near misses"), *shares])
    yield from _some_pairs(found.comparison)


def _about_groups(found: Duplicates) -> Iterator[str]:
    sizes = found.groups.sizes
    yield "Compared: " + "; ".join(each.name for each in found.pairings)
    if found.rows.counters:
        yield f"Not compared: {', '.join(found.rows.counters)}"
    summary = f"Duplicates: {len(found.rows) - len(sizes):,} of {counted(len(found.rows), 'row')}"
    if n_groups := int((sizes > 1).sum()):
        summary += f", in {counted(n_groups, 'group')} of up to {sizes.max():,}"
    yield f"{summary}."
    yield from _some_pairs(found.comparison)


def _some_pairs(comparison: Comparison) -> Iterator[str]:
    for title, pairs in (
        ("Sure", comparison.sure(_SHOWN)),
        ("Doubtful", comparison.doubtful(_SHOWN)),
    ):
        lines = []
        for pair in pairs.iter_rows(named=True):
            ends = [comparison.cells(side, pair[side]) for side in ("left", "right")]
            verdict = f"{pair['confidence']:.2f} {'yes' if pair['chosen'] else 'no'}"
            for mark, (id, cells) in zip((verdict, ""), ends, strict=True):
                lines.append((mark, id, "; ".join(map(on_one_line, cells))))
        if lines:
            yield from ("", f"{title} pairs")
            yield from aligned(lines, "lrl", widest=_WIDEST)
