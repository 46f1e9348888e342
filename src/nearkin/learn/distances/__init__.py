"""Distances that are learned from labels. Each is a projection, applied before an exact search.

For tables, `pieces` codes each number piecewise-linearly, `shapes` has the two forms of projection
over that code, and `descent` fits either one to the loss of a `soft_vote`. For text, `term_map`
weighs the terms and appends class scores.
"""
