"""An explanation as a person reads it: the few rows that matter, beside the row that was asked."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from nearkin.plain_text import aligned, inert, on_one_line
from nearkin.wording import NO_LABEL, counted, figure

if TYPE_CHECKING:
    from nearkin.model.prediction.explanations import Explanation
    from nearkin.model.prediction.neighbors import Neighbor

Line: TypeAlias = tuple[str, Literal["", "bold", "cyan", "dim", "yellow"]]

LEADING = 3
_MOST_CLASSES, _MOST_NAMED = 4, 6
_SHORT_TEXT, _WIDEST_CELL = 30, 28
# A column is marked where it makes this much of the distance to a neighbour, or the most.
_NOTABLE = 0.25


def explanation_lines(explanation: Explanation, most: int = LEADING) -> list[Line]:
    """Each line, and its style in a terminal."""
    return [(inert(line), style) for line, style in _lines(explanation, most)]


def _lines(explanation: Explanation, most: int) -> Iterator[Line]:
    if explanation.prediction is None:
        yield f"Row {explanation.row}: no eligible neighbour under --same or --before", "bold"
        return
    yield from _answer(explanation)
    leading, rival = explanation.neighbors[:most], explanation.runner_up
    shown = leading + ([rival] if rival and rival.id not in (each.id for each in leading) else [])
    texts = _texts(explanation, shown)
    yield "", ""
    yield from ((f'  {name}: "{on_one_line(explanation.values[name])}"', "") for name in texts)
    if len(texts) < len(explanation.values):
        yield from _side_by_side(explanation, shown, len(leading), texts)
    if texts:
        for place, each in enumerate(shown):
            yield from _quoted(each, texts, is_rival=place >= len(leading))
    yield "", ""
    if rest := explanation.voters - len(leading):
        share = 1 - sum(each.share for each in leading)
        yield f"  The other {counted(rest, 'voter')} had {share:.1%} of the vote.", "dim"
    if len(names := _view_names(explanation)) > 1:
        yield f"  A row's share adds up its votes by each distance: {', '.join(names)}.", "dim"


def _answer(explanation: Explanation) -> Iterator[Line]:
    answer = (
        figure(explanation.prediction)
        if explanation.confidence is None
        else (f"{_label(explanation.prediction)}, confidence {explanation.confidence:.2f}")
    )
    unfamiliar = " (unfamiliar: far from every stored row)" * explanation.unfamiliar
    yield f"Row {explanation.row}: {answer}{unfamiliar}", "bold"
    voters = counted(explanation.voters, "row")
    if explanation.confidence is None:
        yield f"  The weighted mean of {voters}.", ""
    else:
        shares = [f"{on_one_line(each.label)} {each.share:.1%}" for each in explanation.vote]
        yield f"  Vote of {voters}: {_first(shares, _MOST_CLASSES) or 'no label'}", ""
    if explanation.overturned:
        yield f"  {explanation.overturned}", "yellow"
    elif len({each.weight for each in explanation.neighbors}) > 1 and explanation.vote:
        likeliest = max(explanation.vote, key=lambda each: each.probability)
        if likeliest is not explanation.vote[0]:
            chance = f"{on_one_line(likeliest.label)} is likelier, at {likeliest.probability:.2f}"
            yield f"  {chance}, but the vote gives some rows more weight.", "yellow"


def _texts(explanation: Explanation, shown: list[Neighbor]) -> list[str]:
    """The columns to quote on lines of their own, for every row alike."""
    rows = [explanation.values, *(each.values for each in (*explanation.neighbors, *shown))]
    is_one_text = len(explanation.values) == 1 and any(each.shared_terms for each in shown)
    return [
        name
        for name in explanation.values
        if is_one_text or any(isinstance(r[name], str) and len(r[name]) > _SHORT_TEXT for r in rows)
    ]


def _side_by_side(
    explanation: Explanation, shown: list[Neighbor], n_leading: int, texts: list[str]
) -> Iterator[Line]:
    own = {name: value for name, value in explanation.values.items() if name not in texts}
    marks = {each.id: _differs_most(each, own) for each in shown}
    wanted = [*explanation.key_columns, *(name for each in shown for name in marks[each.id])]
    names = [name for name in dict.fromkeys(wanted) if name in own]
    if len(own) <= len(names) + 2:
        names += [name for name in own if name not in names]

    def line(title: str, cell: Callable[[Neighbor], str], asked: str = "") -> list[str]:
        return [title, asked, *map(cell, shown)]

    def compared(name: str) -> list[str]:
        def cell(each: Neighbor) -> str:
            if _agrees(each, name, own[name]):
                return "="
            return _value(each.values[name]) + " *" * (name in marks[each.id])

        return line(name, cell, _value(own[name]))

    heads = [f"id {each.id}" + " (runner-up)" * (n >= n_leading) for n, each in enumerate(shown)]
    rows = [["", "this row", *heads], line(explanation.target, lambda each: _label(each.label))]
    rows.append(line("share of the vote", lambda each: f"{each.share:.1%}"))
    if len(views := _view_names(explanation)) > 1:
        rows += [line(f"nearness by {view}", partial(_place, view)) for view in views]
    else:
        rows.append(line("distance", lambda each: figure(each.distance)))
    if len({each.weight for each in shown}) > 1:
        rows.append(line("weight", lambda each: f"{each.weight:.3g}"))
    table = aligned([*rows, *map(compared, names)], "l" * len(rows[0]), _WIDEST_CELL)
    yield from ((text, "cyan" if n < len(rows) else "") for n, text in enumerate(table))
    yield "  (= the same as this row; * where it differs most)", "dim"
    others = [name for name in own if name not in names]
    if same := [n for n in others if all(_agrees(e, n, own[n]) for e in shown[:n_leading])]:
        yield f"  Also the same: {_first([f'{n} {_value(own[n])}' for n in same], _MOST_NAMED)}", ""
    if not texts and (terms := dict.fromkeys(t for e in shown for t in e.shared_terms or ())):
        yield f"  Shared terms: {_first(list(terms), _MOST_NAMED)}", ""


def _agrees(neighbor: Neighbor, name: str, value: Any) -> bool:
    """Two vectors may start alike, so an excerpt that is equal proves nothing."""
    is_whole = "…" not in str(value)
    return name in (neighbor.agrees or ()) or (is_whole and neighbor.values[name] == value)


def _differs_most(neighbor: Neighbor, own: dict[str, Any]) -> list[str]:
    adds = {name: part for name, part in (neighbor.adds or {}).items() if part and name in own}
    least = min(_NOTABLE * neighbor.distance, max(adds.values(), default=0))
    return sorted((name for name in adds if adds[name] >= least), key=lambda n: -adds[n])[:2]


def _quoted(neighbor: Neighbor, texts: list[str], *, is_rival: bool) -> Iterator[Line]:
    facts = [f"{neighbor.share:.1%} of the vote"]
    facts += [f"{_ordinal(each.rank)} nearest by {each.view}" for each in neighbor.views]
    if neighbor.weight != 1:
        facts.append(f"weight {neighbor.weight:.3g}")
    role = " (the nearest of the runner-up)" * is_rival
    yield "", ""
    yield f"  id {neighbor.id}{role}: {_label(neighbor.label)}, {', '.join(facts)}", "cyan"
    yield from (
        (f'      "{on_one_line(neighbor.values[n])}"', "") for n in texts if neighbor.values[n]
    )
    if neighbor.shared_terms:
        yield f"      shared terms: {', '.join(neighbor.shared_terms)}", ""


def _view_names(explanation: Explanation) -> list[str]:
    return list(dict.fromkeys(view.view for each in explanation.neighbors for view in each.views))


def _place(view: str, neighbor: Neighbor) -> str:
    return next((_ordinal(each.rank) for each in neighbor.views if each.view == view), "no vote")


def _ordinal(rank: int) -> str:
    endings = {} if rank % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}
    return f"{rank}{endings.get(rank % 10, 'th')}"


def _label(label: Any) -> str:
    return _value(label) or NO_LABEL


def _value(value: Any) -> str:
    is_long = isinstance(value, float) and len(on_one_line(value)) > 10 and abs(value) < 1e6
    return f"{value:.6g}" if is_long else on_one_line(value)


def _first(items: list[str], most: int) -> str:
    rest = f"; and {len(items) - most:,} more" if len(items) > most else ""
    return "; ".join(items[:most]) + rest
