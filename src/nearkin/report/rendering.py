"""Filling in a template with numbers and figures, and writing the page."""

import base64
import hashlib
import logging
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from nearkin import wording
from nearkin.files import FileKind, replacing
from nearkin.number_format import NumberFormat
from nearkin.report.phrases import breakable, printable
from nearkin.report.svg import inline_svg

logger = logging.getLogger(__name__)

_SCRIPTS = "map", "map_names", "threshold", "printing"


def write_page(path: Path, template: str, figures: Mapping[str, Figure], **facts: Any) -> None:
    logger.info("Drawing %s", wording.counted(len(figures), "figure"))
    charts = {name: inline_svg(figure, name) for name, figure in figures.items()}
    page = render(template, charts=charts, **facts)
    with replacing(path, FileKind.PAGE) as draft:
        draft.write_text(page, encoding="utf-8", newline="\n")


def render(template: str, **facts: Any) -> str:
    return _templates().get_template(template).render(**facts)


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
        "counted": wording.counted,
        "describe_resemblance": wording.describe_resemblance,
        "describe_view": wording.describe_view,
        "figure": wording.figure,
        "rounded": NumberFormat().rounded,
        "percent": "{:.1%}".format,
        "thousands": "{:,}".format,
    }
    folder = files(__package__) / "templates"
    scripts = {name: (folder / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS}
    digests = (hashlib.sha256(script.encode()).digest() for script in scripts.values())
    templates.globals |= {
        "scripts": {name: Markup(script) for name, script in scripts.items()},
        # The page's policy lets these scripts run, by their hashes, and lets nothing be fetched.
        "script_hashes": [base64.b64encode(digest).decode() for digest in digests],
        "describe_decisions": wording.describe_decisions,
        "score_figure": wording.score_figure,
        "SCORE_NAMES": wording.SCORE_NAMES,
    }
    return templates
