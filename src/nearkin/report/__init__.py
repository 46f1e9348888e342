"""One HTML file that works offline, made in three steps.

Numbers: `columns` describes the data, `tsne` lays out the map, `mistakes` finds what went wrong.
Plots: `data_plots` and `model_plots` turn those into figures, in the house style of `drawing`.
HTML: `pages` renders both with `templates`, and `tasks` picks what suits classes or numbers.

Users' text is data at every step. Jinja escapes it in HTML and JSON, `drawing.label` in figures,
and the map's script sets nothing but `textContent`.
"""

from nearkin.report.pages import (
    model_figures,
    notebook_summary,
    write_data_report,
    write_model_report,
)

__all__ = ["model_figures", "notebook_summary", "write_data_report", "write_model_report"]
