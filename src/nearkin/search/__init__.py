"""Exact nearest-neighbour search."""

from nearkin.search.index import Index, within
from nearkin.search.table import NeighborTable

__all__ = ["Index", "NeighborTable", "within"]
