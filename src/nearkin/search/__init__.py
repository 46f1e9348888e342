"""Exact nearest-neighbour search.

Every answer is what a float64 scan of all the rows would give, ordered by (distance, row number).
Speed comes from not doing that scan: an engine screens the rows in float32 or in bytes, keeps those
within a proven margin of mattering, and one exact routine for each metric measures those.

    index       the public class, with `searchable`, which checks a request and hands it on
    stack       an index's rows at one moment, as a few segments; an edit makes a new one
    segment     some of the rows, and the engine built on them
    lazy        builds that engine once it pays
    saving      the file of a saved index
    matrices    what callers pass, as arrays that the kernels can read
    metrics     the table of metrics; `gower` reads that one's parameters
    filters     what callers pass, as codes for the rows that a query may not have
    engines/    the ways to screen, and the choice among them
    batching    runs an engine over batches of queries, and assembles the answer
    single      the same for one query at a time, without the overhead
    pairs       the distances of given pairs of rows
    threads     how many threads, and how they stop
    tensor/     tensors in and out, and the engines that run on a PyTorch device
    kernels/    the compiled loops; `margins` there holds the proof
"""

from nearkin.search.filters import NO_FILTERS, Filters
from nearkin.search.index import Index, closed_up
from nearkin.search.pairs import paired_distances
from nearkin.search.searchable import Searchable, stored_rows, traits_of, unchecked, up_to, within
from nearkin.search.table import ABSENT, NeighborTable

__all__ = [
    "ABSENT",
    "NO_FILTERS",
    "Filters",
    "Index",
    "NeighborTable",
    "Searchable",
    "closed_up",
    "paired_distances",
    "stored_rows",
    "traits_of",
    "unchecked",
    "up_to",
    "within",
]
