"""`nearkin demo`: the main job, on data that comes with scikit-learn."""

import shlex
import tempfile
from pathlib import Path

from nearkin.cli import commands, flags, terminal
from nearkin.cli.predicting import predict

_NEW_WINES = 8


def demo() -> None:
    """Train on a table of wines that comes with scikit-learn, and predict some new ones."""
    folder = Path(tempfile.mkdtemp(prefix="nearkin-demo-"))
    known, new, model = folder / "wines.csv", folder / "new-wines.csv", folder / "wines.nearkin"
    predictions = folder / "predictions.csv"
    with terminal.progress("Loading"):
        _write_wines(known, new)
    terminal.say("Which of three vines is a wine from? UCI's wine data (Forina and others) has 13")
    terminal.say(f"measurements of each. The files are in {folder}")

    _show_command("train", known.name, "--target", "cultivar", "-o", model.name)
    commands.train(str(known), output=model, goal=flags.Goal(target="cultivar"))
    _show_command("predict", model.name, new.name, "-o", predictions.name)
    predict(model, str(new), output=predictions)
    _show_predictions(predictions)
    _show_command("explain", model.name, new.name, "--row", "0")
    commands.explain(model, str(new), row=0)
    with terminal.progress("Writing the report"):
        from nearkin.model import load

        load(model).report(folder / "report.html")
    terminal.say(f"Open the report in a browser: {folder / 'report.html'}", "bold")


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
    terminal.say()
    terminal.say(f"$ nearkin {shlex.join(arguments)}", "bold cyan")


def _show_predictions(path: Path) -> None:
    import polars as pl

    shown = pl.read_csv(path).select("alcohol", "color_intensity", "cultivar", "prediction")
    terminal.say_table(shown.columns, shown.rows(), align="rrll")
