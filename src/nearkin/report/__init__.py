"""One HTML file that works offline, made in three steps.

Numbers   `columns` and `distributions` describe the data, `confusion`, `thresholds` and `mistakes`
          the validation, `tsne` and `dots` the map, and `rows` and `pairs` single rows.
Plots     `data_plots`, `model_plots` and `decision_plots` turn those into figures, in the house
          style of `drawing`, with the `labels` and `abbreviations` that keep them legible.
HTML      `pages` and `unlabelled_pages` gather both for `rendering`, which fills in the `templates`
          with `phrases` and `svg`. `tasks` picks what suits classes or numbers.

Users' text is data at every step. Jinja escapes it in HTML and JSON, `labels` in figures, and the
scripts make nothing of it but text nodes.
"""

from nearkin.report.pages import (
    model_figures,
    notebook_summary,
    write_data_report,
    write_model_report,
)
from nearkin.report.unlabelled_pages import (
    write_dedupe_report,
    write_match_report,
    write_outlier_report,
)

__all__ = [
    "model_figures",
    "notebook_summary",
    "write_data_report",
    "write_dedupe_report",
    "write_match_report",
    "write_model_report",
    "write_outlier_report",
]
