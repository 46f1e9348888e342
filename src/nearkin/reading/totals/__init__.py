"""Rows of totals, subtotals and averages, which are told from data by their arithmetic.

`arithmetic` weighs one row against the rows that it may sum up, `search` proposes such rows, and
`decision` adds what their labels show and decides. Evidence is a log10 likelihood ratio throughout:
data reach a score of 4 about once in 10,000 tries, or less.
"""

from nearkin.reading.totals.decision import without_totals

__all__ = ["without_totals"]
