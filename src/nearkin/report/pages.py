"""Numbers and figures, poured into the templates."""

import base64
import hashlib
import logging
from collections.abc import Mapping
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from nearkin import wording
from nearkin.files import FileKind, check_writable, replacing
from nearkin.model import Model
from nearkin.model.auditing import audit_model
from nearkin.reading import Table
from nearkin.reading.profile import profile
from nearkin.report.atlas import Atlas
from nearkin.report.columns import DataFacts
from nearkin.report.data_plots import data_figures
from nearkin.report.dots import Dots
from nearkin.report.drawing import house_style, inline_svg
from nearkin.report.mistakes import Confusion, glimpse, worst_mistakes
from nearkin.report.model_plots import MOST_IMPORTANT, MOST_SCATTERED, map_plot, model_plots
from nearkin.report.phrases import breakable, cell, printable

logger = logging.getLogger(__name__)


def write_model_report(model: Model, path: Path) -> None:
    """Write the verdict, the data, the model, the map, the worst mistakes and the audit."""
    check_writable(path, FileKind.PAGE)
    summary, atlas, data = model.summary, Atlas.of(model), DataFacts.of_model(model)
    with house_style():
        figures = dict([*data_figures(data), *model_plots(model)])
    _write(
        path,
        "model.html",
        figures,
        summary=summary,
        data=data,
        confusion=Confusion.of(summary.classes),
        atlas=atlas,
        map=Dots.of(atlas, model),
        mistakes=list(worst_mistakes(model)),
        audit=audit_model(model),
        glimpse=partial(glimpse, model),
    )


def write_data_report(table: Table, path: Path) -> None:
    """Write the data part alone: how the table was read, and what is in its columns."""
    check_writable(path, FileKind.PAGE)
    data = DataFacts.of_table(table.values, table.layout)
    with house_style():
        figures = dict(data_figures(data))
    doubts = profile(table).doubts
    _write(path, "table.html", figures, data=data, notes=table.notes, doubts=doubts)


def model_figures(model: Model) -> dict[str, Figure]:
    """The report's figures by name. They belong to the caller: pyplot does not know of them."""
    data, atlas = DataFacts.of_model(model), Atlas.of(model)
    with house_style():
        still_map = map_plot(atlas, model._knowledge.target)
        return dict([*data_figures(data), *model_plots(model), ("map", still_map)])


def notebook_summary(model: Model) -> str:
    """The verdict as a fragment of HTML, which takes its colours from the notebook."""
    return _templates().get_template("notebook.html").render(summary=model.summary)


def _write(path: Path, template: str, figures: Mapping[str, Figure], **facts: Any) -> None:
    logger.info("Drawing %s", wording.counted(len(figures), "figure"))
    charts = {name: inline_svg(figure, name) for name, figure in figures.items()}
    page = _templates().get_template(template).render(charts=charts, **facts)
    with replacing(path, FileKind.PAGE) as draft:
        draft.write_text(page, encoding="utf-8", newline="\n")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    templates.filters |= {
        "breakable": breakable,
        "cell": cell,
        "counted": wording.counted,
        "describe_view": wording.describe_view,
        "figure": wording.figure,
        "percent": "{:.1%}".format,
        "thousands": "{:,}".format,
    }
    # The page's policy lets this one script run, by its hash, and lets nothing be fetched.
    script = (files(__package__) / "templates" / "map.js").read_text(encoding="utf-8")
    templates.globals |= {
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "score_figure": wording.score_figure,
        "SCORE_NAMES": wording.SCORE_NAMES,
        "MOST_IMPORTANT": MOST_IMPORTANT,
        "MOST_SCATTERED": MOST_SCATTERED,
    }
    return templates
