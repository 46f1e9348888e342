"""How an explanation and an audit look in a terminal."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from nearkin.cli.terminal import say, say_table
from nearkin.wording import counted, figure

if TYPE_CHECKING:
    import polars as pl

    from nearkin.model.auditing import Audit
    from nearkin.model.prediction.explanations import Explanation, Neighbor
    from nearkin.model.summary import Summary

MOST_FINDINGS = 10
_MOST_NEIGHBORS = 5
_MOST_DIFFERENCES = 4
_MOST_VALUES = 12
_SHORT_TEXT = 30
_WORKED_OUT = ("suggested", "label_doubt", "isolation")


def show_explanation(explanation: Explanation, summary: Summary) -> None:
    for_classes, n_views = summary.task == "classify", len(summary.settings.views)
    if explanation.prediction is None:
        say(f"Row {explanation.row}: no eligible neighbour under --same or --before", "bold")
        say()
        return
    prediction = explanation.prediction if for_classes else figure(explanation.prediction)
    unfamiliar = " (unfamiliar: far from every stored row)" if explanation.unfamiliar else ""
    say(f"Row {explanation.row}: {prediction}{unfamiliar}", "bold")
    values = [f"{name} = {_cell(value)}" for name, value in explanation.values.items()]
    say("  " + _first(values, _MOST_VALUES))
    neighbors, prose = explanation.neighbors, _prose_columns(explanation)
    if for_classes:
        totals: dict[Any, float] = defaultdict(float)
        for each in neighbors:
            totals[each.label] += each.share
        ranked = sorted(totals.items(), key=lambda item: -item[1])
        shares = _first([f"{label} {share:.1%}" for label, share in ranked], _MOST_NEIGHBORS)
        say(f"  Vote of {counted(len(neighbors), 'row')}: {shares}")
    if n_views > 1:
        count = "Two" if n_views == 2 else n_views
        say(f"  {count} distances share the vote. Those below are under the first.", "dim")
    say()
    for neighbor in neighbors[:_MOST_NEIGHBORS]:
        _show_neighbor(neighbor, explanation.values, prose)
    if rest := neighbors[_MOST_NEIGHBORS:]:
        share = sum(each.share for each in rest)
        say(f"  and {len(rest):,} more, with {share:.1%} of the vote (--json lists them)", "dim")
    if explanation.runner_up:
        say("  The nearest example of the runner-up class:")
        _show_neighbor(explanation.runner_up, explanation.values, prose)
    say()


def _prose_columns(explanation: Explanation) -> list[str]:
    """The columns to quote on a line of their own, for every neighbour alike."""
    rows = [explanation.values, *(each.values for each in explanation.neighbors)]
    return [
        name
        for name in explanation.values
        if any(isinstance(row[name], str) and len(row[name]) > _SHORT_TEXT for row in rows)
    ]


def _show_neighbor(neighbor: Neighbor, asked: dict[str, Any], prose: list[str]) -> None:
    facts = f"distance {figure(neighbor.distance)}, {neighbor.share:.1%} of the vote"
    say(f"  id {neighbor.id}: {_cell(neighbor.label)}, {facts}", "cyan")
    for name in prose:
        if neighbor.values[name] is not None:
            say(f'      "{_cell(neighbor.values[name])}"')
    if neighbor.shared_terms:
        say(f"      shared terms: {', '.join(neighbor.shared_terms)}")
    agrees, adds = neighbor.agrees or [], neighbor.adds or {}
    ranked = sorted(adds, key=lambda name: -adds[name])
    differences = [
        f"{name} {_cell(neighbor.values[name])} against {_cell(asked[name])}"
        for name in ranked
        if name not in agrees and name not in prose
    ]
    if differences:
        say(f"      differs: {_first(differences, _MOST_DIFFERENCES)}")
    if len(adds) > 1 and (whole := sum(adds.values())):
        parts = [f"{name} {adds[name] / whole:.0%}" for name in ranked if adds[name]]
        say(f"      parts of the distance: {_first(parts, _MOST_DIFFERENCES)}")
    if agrees:
        say(f"      agrees: {_first(agrees, _MOST_VALUES)}")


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
    return figure(value) if isinstance(value, float) and column in _WORKED_OUT else _cell(value)


def _first(items: list[str], most: int) -> str:
    rest = f"; and {len(items) - most:,} more" if len(items) > most else ""
    return "; ".join(items[:most]) + rest


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "(missing)" if value is None else " ".join(str(value).split())
