"""From a figure to an element of a page."""

import io
import re

from markupsafe import Markup, escape
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.text import Text

from nearkin.report.drawing import THEMED, house_style
from nearkin.report.labels import POINTS_PER_INCH
from nearkin.report.phrases import printable

_PIXELS_PER_INCH = 96
_OPENING = Markup(
    '<svg role="img" aria-label="{}" viewBox="0 0 {:g} {:g}" data-axes="{}" '
    'style="--width: {:.0f}px">'
)


def inline_svg(figure: Figure, name: str) -> Markup:
    """It follows the page's theme, and shows a shortened name whole under the pointer.

    It tells the style sheet its natural width, and a script where its axes lie.
    """
    for backdrop in (figure.patch, *(axes.patch for axes in figure.axes)):
        backdrop.set_visible(False)
    drawn, titles = io.StringIO(), {}
    # The salt keeps one figure's ids from another's, and the same from run to run.
    with house_style(**{"svg.hashsalt": name}):
        for n, text in enumerate(figure.findobj(Text)):
            if whole := text.get_label():
                text.set_gid(key := f"titled_{n}")
                titles[key] = f"<title>{escape(printable(str(whole)))}</title>"
        # `savefig` would draw everything twice, the first time only for the layout.
        FigureCanvasSVG(figure).print_svg(drawn)
    body = re.sub(r"\n\s*", " ", drawn.getvalue().partition("</metadata>")[2])
    # Matplotlib has escaped the text, so whatever stands between angle brackets is its own.
    body = re.sub("<[^>]+>", lambda tag: _themed(tag[0]), body)
    body = re.sub('<g id="([^"]+)">', lambda group: "<g>" + titles.get(group[1], ""), body)

    width, height = figure.get_size_inches() * POINTS_PER_INCH
    box = figure.axes[0].get_position()
    area = box.x0 * width, (1 - box.y1) * height, box.width * width, box.height * height
    axes, pixels = " ".join(f"{e:.2f}" for e in area), figure.get_figwidth() * _PIXELS_PER_INCH
    return _OPENING.format(printable(name), width, height, axes, pixels) + Markup(body)


def _themed(tag: str) -> str:
    return re.sub(
        "#[0-9a-f]{6}", lambda c: f"var(--{THEMED[c[0]]})" if c[0] in THEMED else c[0], tag
    )
