"""Finding the rows that are one thing: in two lists with `match`, and in one with `dedupe`.

Each part imports only those below it.

    two_lists, one_list   `match` and `dedupe`
    linking, grouping     from candidates to matches, and to groups; `learn.linkage` has the odds
    review                the doubtful pairs, side by side
    lists                 reading a list, and which of its columns can be compared
    pairing               which columns of two lists say the same
    candidates            the search for pairs that are worth comparing
    records, fields       how two rows compare as a whole, and in each column
    answers               the user's answers
"""

from nearkin.matching.one_list import dedupe
from nearkin.matching.two_lists import match

__all__ = ["dedupe", "match"]
