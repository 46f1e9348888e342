"""The learned distances that are tried."""

from collections.abc import Callable, Iterator

from nearkin.model.training.column_candidates import column_candidates
from nearkin.model.training.text_candidates import term_candidates
from nearkin.model.training.view_search import Candidate, ViewSearch

LEARNED: tuple[Callable[[ViewSearch], Iterator[Candidate]], ...] = (
    column_candidates,
    term_candidates,
)
"""Each gives the candidates that suit the dataset. Of those that score alike, the first is kept."""
