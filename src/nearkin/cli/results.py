"""How a profile, a training summary and an evaluation look in a terminal."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

from nearkin.cli.terminal import say, say_json, say_table, warn
from nearkin.wording import (
    SCORE_NAMES,
    counted,
    describe_baseline,
    describe_decisions,
    describe_resemblance,
    describe_view,
    figure,
    score_figure,
)

if TYPE_CHECKING:
    from nearkin.model.summary import ClassScore, Evaluation, Scorecard, Selection, Summary
    from nearkin.reading.profile import Profile

# Past this many classes a confusion matrix fits no screen, and a list of mistakes says more.
_MOST_CLASSES_IN_MATRIX = 26
_MOST_MISTAKES = 20
_MOST_COLUMNS = 8
_WIDEST_NAMED_MATRIX = 80


def show_profile(profile: Profile) -> None:
    for line in profile.notes:
        say(line)
    say(f"{counted(profile.rows, 'row')}, {counted(len(profile.columns), 'column')}")
    say()
    rows = [(c.name, c.kind, f"{c.missing:,}", c.description) for c in profile.columns]
    say_table(("column", "kind", "missing", "values"), rows, align="llrl")
    if profile.doubts:
        say()
    for doubt in profile.doubts:
        say(f"Doubt: {doubt}", "yellow")


def tell_summary(summary: Summary, as_json: bool) -> None:
    if as_json:
        say_json(asdict(summary))
    else:
        show_summary(summary)
    warn(summary.warnings)


def show_summary(summary: Summary) -> None:
    for line in summary.notes:
        say(line)
    classes = f", {len(summary.classes):,} {_plural(summary.classes)}" if summary.classes else ""
    say(f"Task: {summary.task.replace('_', '-')} {summary.target!r}{classes}")
    say(f"Rows: {_rows(summary)}")
    unused = ", ".join(f"{name} ({reason})" for name, reason in summary.unused_columns.items())
    say(f"Columns: {len(summary.features):,} used" + (f"; not used: {unused}" if unused else ""))
    for number, view in enumerate(summary.settings.views):
        say(f"{'  and:' if number else 'Model:'} {describe_view(view)}")
    if same := summary.settings.same:
        say(f"Neighbours share the row's {same!r}.")
    if before := summary.settings.before:
        say(f"Neighbours are earlier by {before!r}.")
    distances = {view.distance for view in summary.settings.views}
    if len(summary.importance) > 1 and distances - {"plain", "entries"}:
        leading = list(summary.importance.items())[:_MOST_COLUMNS]
        say("Columns that matter: " + ", ".join(f"{name} {part:.0%}" for name, part in leading))
    if summary.resemblance:
        say(describe_resemblance(summary.resemblance))
    say()
    split, intervals = summary.split, summary.intervals
    say(f"Scored on {counted(split.scored_rows, 'unseen row')}: {split.description}.")
    if split.crossing_copies:
        say(f"{split.crossing_copies:,} of them had a copy among the training rows.")
    ranges = {
        name: " to ".join(score_figure(name, end) for end in ends)
        for name, ends in intervals.scores.items()
    }
    columns = {f"{intervals.confidence:.0%} interval": ranges}
    if summary.scores_on_new_rows and summary.scores_with_copies:
        on_new_rows = summary.scores == summary.scores_on_new_rows
        other = summary.scores_with_copies if on_new_rows else summary.scores_on_new_rows
        title = "with copies" if on_new_rows else "on new rows"
        columns[title] = {name: figure(score) for name, score in other.items()}
    if summary.selection:
        everything = summary.selection.scores_with_all_columns
        columns["all columns"] = {name: figure(score) for name, score in everything.items()}
    _show_scores(summary, columns)
    say(f"The interval is for the score on another {counted(intervals.rows, 'row')}.", "dim")
    if "with copies" in columns:
        say("'model' is for new rows; 'with copies' is for rows like these, copies and all.", "dim")
    if summary.selection:
        _show_selection(summary.selection, summary.features)
    _show_classes(summary.classes)


def show_evaluation(evaluation: Evaluation) -> None:
    for line in evaluation.notes:
        say(line)
    left_out = f", and left out {evaluation.unlabelled:,} without a label"
    say(f"Scored {counted(evaluation.rows, 'row')}{left_out if evaluation.unlabelled else ''}.")
    say(f"{evaluation.copies:,} of them have a copy in the model.")
    _show_scores(evaluation, {})
    _show_classes(evaluation.classes)


def _plural(classes: tuple[ClassScore, ...]) -> str:
    return "classes" if classes[0].threshold is None else "labels"


def _rows(summary: Summary) -> str:
    text = f"{summary.rows:,}"
    if summary.duplicates:
        text += f", of which {summary.duplicates:,} are surplus copies"
    if summary.unlabelled:
        text += f"; left out {summary.unlabelled:,} without a label"
    if summary.weightless:
        text += f"; left out {summary.weightless:,} of weight 0"
    return text


def _show_scores(card: Scorecard, more: dict[str, dict[str, str]]) -> None:
    rows = []
    for name, score in card.scores.items():
        figures = score_figure(name, score), score_figure(name, card.baseline[name])
        rows.append((SCORE_NAMES[name], *figures, *(column[name] for column in more.values())))
    say()
    say_table(("", "model", "baseline", *more), rows)
    say()
    say(f"The baseline always answers {describe_baseline(card)}.", "dim")
    for line in describe_decisions(card):
        say(line)


def _show_selection(selection: Selection, features: tuple[str, ...]) -> None:
    say()
    say(f"After selection by {selection.method}, the model uses: {', '.join(features)}")
    if decisions := selection.decisions:
        measure = SCORE_NAMES.get(decisions[0].measure, decisions[0].measure)
        rows = [(d.column, "kept" if d.kept else "dropped", figure(d.value)) for d in decisions]
        say_table(("column", "", measure), rows, align="llr")


def _show_classes(classes: tuple[ClassScore, ...]) -> None:
    if not classes:
        return
    heads = "class", "precision", "recall", "F1", "support"
    rows = [
        (c.caption, f"{c.precision:.2f}", f"{c.recall:.2f}", f"{c.f1:.2f}", f"{c.support:,}")
        for c in classes
    ]
    say()
    if classes[0].threshold is not None:  # Several labels have no confusion matrix.
        thresholds = ("" if c.threshold is None else f"{c.threshold:.2f}" for c in classes)
        lines = ((*row, each) for row, each in zip(rows, thresholds, strict=True))
        say_table(("label", *heads[1:], "threshold"), lines)
        return
    say_table(heads, rows)
    say()
    if len(classes) <= _MOST_CLASSES_IN_MATRIX:
        _show_confusion(classes)
    else:
        _show_mistakes(classes)


def _show_confusion(classes: tuple[ClassScore, ...]) -> None:
    heads = labels = [each.label for each in classes]
    names = [each.caption for each in classes]
    if len("  ".join(labels)) > _WIDEST_NAMED_MATRIX:
        heads = [str(number) for number in range(1, len(labels) + 1)]
        names = [f"{head:>2} {name}" for head, name in zip(heads, names, strict=True)]
    say("Confusion matrix (rows are the truth, columns the prediction)")
    counts = [[f"{each.predicted_as.get(label, 0):,}" for label in labels] for each in classes]
    say_table(("", *heads), [(name, *row) for name, row in zip(names, counts, strict=True)])


def _show_mistakes(classes: tuple[ClassScore, ...]) -> None:
    mistakes = [
        (each.label, predicted, count)
        for each in classes
        for predicted, count in each.predicted_as.items()
        if predicted != each.label
    ]
    mistakes.sort(key=lambda mistake: -mistake[2])
    say("The commonest cells of the confusion matrix off its diagonal (--json has them all)")
    say_table(("truth", "prediction", "rows"), mistakes[:_MOST_MISTAKES], align="llr")
