"""How an audit looks in a terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from nearkin.cli.terminal import say, say_table
from nearkin.plain_text import on_one_line
from nearkin.wording import counted, figure

if TYPE_CHECKING:
    import polars as pl

    from nearkin.model.auditing import Audit

MOST_FINDINGS = 10
_WORKED_OUT = ("suggested", "label_doubt", "isolation")


def show_audit(audit: Audit) -> None:
    skipped = audit.rows["label"].null_count()
    left_out = f"; left out {skipped:,} without a label or of weight 0" if skipped else ""
    say(f"Audited {counted(len(audit.rows) - skipped, 'row')}{left_out}.")
    for column in audit.leaks:
        say(f"The column {column!r} alone nearly gives the target away.", "yellow")
    _show_findings("Likely wrong labels", audit.wrong_labels, "label", "suggested", "label_doubt")
    _show_findings("Rows with a copy under another label", audit.clashes, "label", "duplicate_of")
    _show_findings("Outliers", audit.outliers, "label", "isolation")
    _show_findings("Near-copies", audit.near_copies, "duplicate_of")
    _show_findings("Surplus copies", audit.copies, "duplicate_of")


def _show_findings(title: str, rows: pl.DataFrame, *columns: str) -> None:
    say()
    say(f"{title}: {len(rows):,}", "bold")
    if len(rows):
        first = rows.select("id", *columns)[:MOST_FINDINGS]
        cells = [[_finding(name, value) for name, value in row.items()] for row in first.to_dicts()]
        say_table([name.replace("_", " ") for name in first.columns], cells, align="llll")


def _finding(column: str, value: Any) -> str:
    """What nearkin worked out is rounded, and what the user gave is not."""
    if value is None:
        return ""
    return (
        figure(value) if isinstance(value, float) and column in _WORKED_OUT else on_one_line(value)
    )
