"""Exact nearest-neighbour search.

Every answer is what a float64 scan of all the rows would give, ordered by (distance, row number).
Speed comes from not doing that scan: an engine screens the rows in float32, keeps those within a
proven margin of mattering, and leaves the last word to one exact routine for each metric.

    index       the public face: checks a request and hands it on
    matrices    what callers pass, as arrays that the kernels can read
    metrics     the table of metrics
    groups      labels, as codes for the rows that a query may not have
    engines/    the ways to screen, and the choice among them
    gather      runs an engine over batches of queries, and assembles the answer
    booth       the same for one query at a time, without the overhead
    threads     how many threads, and how they stop
    kernels/    the compiled loops; `margins` there holds the proof
"""

from nearkin.search.index import Index, stored_rows, within
from nearkin.search.table import NeighborTable

__all__ = ["Index", "NeighborTable", "stored_rows", "within"]
