"""Learning from a neighbour table, on arrays alone.

Prediction, explanation, tuning and the estimators all take the same steps:

    neighbors      a search, with any tie at the k-th place kept whole
    neighborhoods  the rows that it found, with their targets and weights
    voting         what each of them counts for under a rule
    tasks/         what the votes come to: a class, labels or a number, and how that is scored
    voters         the stored rows' targets, and those four steps put together

`inner_cv` and `tuning` choose a rule, `transforms/` learn a distance, one of them by `boosting/`,
and `selection/` chooses columns. `probabilities` calibrates the shares, and a `policy` decides from
those. From the `outcomes`, `scores`, `calibration` and `thresholds` say how far to trust it all, as
do `audit`, `leaks` and `near_copies`. `outliers` and `gaps` need no target.
"""
