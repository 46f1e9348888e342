"""Maps from encoded rows to coordinates, learned from labels and applied before an exact search.

`transform` has the protocol. For tables, a `projection` is a linear map of a piecewise-linear code;
`metric_models` has its two forms, and `descent` fits either to the loss of a soft vote.
`tree_scores` appends the scores of boosted trees. For text, `term_map` weighs the terms and appends
class scores.
"""
