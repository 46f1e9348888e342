"""Rendering the templates with the numbers and figures."""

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
from nearkin.model.auditing import audit_model
from nearkin.model.state import State
from nearkin.model.summary import Summary
from nearkin.reading import Table
from nearkin.reading.profile import profile
from nearkin.report.columns import DataFacts
from nearkin.report.data_plots import data_figures
from nearkin.report.dots import Dots
from nearkin.report.drawing import house_style, inline_svg
from nearkin.report.mistakes import Confusion, glimpse, worst_mistakes
from nearkin.report.model_plots import MOST_IMPORTANT, MOST_SCATTERED, model_plots
from nearkin.report.phrases import breakable, cell, printable
from nearkin.report.tasks import PARTS
from nearkin.report.tsne import TsneMap

logger = logging.getLogger(__name__)


def write_model_report(state: State, path: Path) -> None:
    """Write the scores, the data, the model, the map, the worst mistakes and the audit."""
    check_writable(path, FileKind.PAGE)
    summary, tsne, parts = state.summary, TsneMap.of(state), PARTS[state.summary.task]
    data = parts.data(state)
    with house_style():
        figures = dict([*data_figures(data), *model_plots(state, parts.plots(state))])
    _write(
        path,
        "model.html",
        figures,
        summary=summary,
        data=data,
        confusion=Confusion.of(summary.classes),
        tsne=tsne,
        map=Dots.of(tsne, state, *parts.legend(tsne, state.target)),
        mistakes=list(worst_mistakes(state)),
        audit=audit_model(state),
        glimpse=partial(glimpse, state),
    )


def write_data_report(table: Table, path: Path) -> None:
    """Write the data part alone: how the table was read, and what is in its columns."""
    check_writable(path, FileKind.PAGE)
    data = DataFacts.of_table(table.values, table.layout)
    with house_style():
        figures = dict(data_figures(data))
    doubts = profile(table).doubts
    _write(path, "table.html", figures, data=data, notes=table.notes, doubts=doubts)


def model_figures(state: State) -> dict[str, Figure]:
    """The report's figures by name. They belong to the caller: pyplot does not know of them."""
    tsne, parts = TsneMap.of(state), PARTS[state.summary.task]
    with house_style():
        plots = [*data_figures(parts.data(state)), *model_plots(state, parts.plots(state))]
        return dict([*plots, ("map", parts.still_map(tsne, state.target))])


def notebook_summary(summary: Summary) -> str:
    """The scores as a fragment of HTML, which takes its colours from the notebook."""
    return _templates().get_template("notebook.html").render(summary=summary)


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
        "describe_resemblance": wording.describe_resemblance,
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
        "describe_decisions": wording.describe_decisions,
        "score_figure": wording.score_figure,
        "SCORE_NAMES": wording.SCORE_NAMES,
        "MOST_IMPORTANT": MOST_IMPORTANT,
        "MOST_SCATTERED": MOST_SCATTERED,
    }
    return templates
