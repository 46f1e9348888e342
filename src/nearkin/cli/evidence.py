"""How an explanation and an audit look in a terminal."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from nearkin.cli.terminal import say, say_table
from nearkin.wording import counted, figure

if TYPE_CHECKING:
    import polars as pl

    from nearkin.model.auditing import Audit
    from nearkin.model.explanations import Explanation, Neighbor

MOST_FINDINGS = 10
_MOST_NEIGHBORS = 5
_MOST_DIFFERENCES = 4
_MOST_VALUES = 12
_SHORT_TEXT = 30


def show_explanation(explanation: Explanation, for_classes: bool) -> None:
    prediction = explanation.prediction if for_classes else figure(explanation.prediction)
    unfamiliar = " (unfamiliar: far from every stored row)" if explanation.unfamiliar else ""
    say(f"Row {explanation.row}: {prediction}{unfamiliar}", "bold")
    values = [f"{name} = {_cell(value)}" for name, value in explanation.values.items()]
    say("  " + _first(values, _MOST_VALUES))
    neighbors = explanation.neighbors
    if for_classes:
        totals: dict[Any, float] = defaultdict(float)
        for each in neighbors:
            totals[each.label] += each.share
        ranked = sorted(totals.items(), key=lambda item: -item[1])
        shares = _first([f"{label} {share:.1%}" for label, share in ranked], _MOST_NEIGHBORS)
        say(f"  Vote of {counted(len(neighbors), 'row')}: {shares}")
    say()
    for neighbor in neighbors[:_MOST_NEIGHBORS]:
        _show_neighbor(neighbor, explanation.values)
    if rest := neighbors[_MOST_NEIGHBORS:]:
        share = sum(each.share for each in rest)
        say(f"  and {len(rest):,} more, with {share:.1%} of the vote (--json lists them)", "dim")
    if explanation.runner_up:
        say("  The nearest example of the runner-up class:")
        _show_neighbor(explanation.runner_up, explanation.values)
    say()


def _show_neighbor(neighbor: Neighbor, asked: dict[str, Any]) -> None:
    facts = f"distance {figure(neighbor.distance)}, {neighbor.share:.1%} of the vote"
    say(f"  id {neighbor.id}: {neighbor.label}, {facts}", "cyan")
    texts = {
        n: v for n, v in neighbor.values.items() if isinstance(v, str) and len(v) > _SHORT_TEXT
    }
    for text in texts.values():
        say(f'      "{_cell(text)}"')
    if neighbor.shared_terms:
        say(f"      shared terms: {', '.join(neighbor.shared_terms)}")
    agrees, adds = neighbor.agrees or [], neighbor.adds or {}
    differing = [
        name for name in sorted(adds, key=lambda n: -adds[n]) if name not in {*agrees, *texts}
    ]
    differences = [
        f"{name} {_cell(neighbor.values[name])} against {_cell(asked[name])} (+{adds[name]:.2g})"
        for name in differing
    ]
    if differences:
        say(f"      differs: {_first(differences, _MOST_DIFFERENCES)}")
    if agrees:
        say(f"      agrees: {_first(agrees, _MOST_VALUES)}")


def show_audit(audit: Audit) -> None:
    say(f"Audited {counted(len(audit.rows), 'row')}.")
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
        cells = [
            ["" if v is None else f"{v:.4g}" if isinstance(v, float) else v for v in row]
            for row in first.rows()
        ]
        say_table([name.replace("_", " ") for name in first.columns], cells, align="llll")


def _first(items: list[str], most: int) -> str:
    return "; ".join(items[:most]) + (
        f"; and {len(items) - most:,} more" if len(items) > most else ""
    )


def _cell(value: Any) -> str:
    return "(missing)" if value is None else " ".join(str(value).split())
