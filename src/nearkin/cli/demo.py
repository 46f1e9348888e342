"""`nearkin demo`: the main job, on data that comes with scikit-learn."""

import shlex
import tempfile
from pathlib import Path

from nearkin.cli import terminal

_NEW_WINES = 8


def demo() -> None:
    """Train on a table of wines that comes with scikit-learn, and explain a prediction."""
    folder = Path(tempfile.mkdtemp(prefix="nearkin-demo-"))
    known, new, model = folder / "wines.csv", folder / "new-wines.csv", folder / "wines.nearkin"
    with terminal.progress("Loading"):
        _write_wines(known, new)
    terminal.say("Which of three vines is a wine from? (UCI's wine data, by Forina and others)")

    _show_command("train", known.name, "--target", "cultivar", "-o", model.name)
    with terminal.progress("Training"):
        from nearkin.model import train
        from nearkin.model.prediction.explanation_text import explanation_lines

        trained = train(known, "cultivar")
        trained.save(model)
    summary = trained.summary
    right, baseline = summary.scores["accuracy"], summary.baseline["accuracy"]
    terminal.say(f"Accuracy on unseen wines: {right:.1%}, against a baseline of {baseline:.1%}.")

    # The least sure answer has the most to show.
    row = trained.predict(new)["confidence"].arg_min()
    _show_command("explain", model.name, new.name, "--row", str(row))
    for line in explanation_lines(trained.explain(new, row=row)[0]):
        terminal.say(*line)
    with terminal.progress("Writing the report"):
        trained.report(folder / "report.html")
    terminal.say()
    terminal.say(f"The files are beside the report: {folder / 'report.html'}", "bold")


def _write_wines(known: Path, new: Path) -> None:
    import polars as pl
    from sklearn.datasets import load_wine

    source = load_wine()
    cultivars = pl.Series([f"vine {code + 1}" for code in source.target])
    wines = pl.DataFrame(source.data, source.feature_names, orient="row")
    wines = wines.with_columns(cultivar=cultivars).sample(fraction=1, shuffle=True, seed=0)
    wines[_NEW_WINES:].write_csv(known)
    wines[:_NEW_WINES].write_csv(new)


def _show_command(*arguments: str) -> None:
    terminal.say(f"$ nearkin {shlex.join(arguments)}", "bold cyan")
