"""Frames in, matrices out.

Each column becomes a block of the matrix. Two rows picked at random lie a squared distance of
about 2 apart in any block, as they do in one standardised number, so no block wins by its width.
An encoder is fitted on training rows, sees no labels, and does not depend on the order of the rows.
"""
