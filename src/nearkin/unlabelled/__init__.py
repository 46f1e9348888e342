"""The jobs that need no target. Each reads a `source`, and stands on a `TableIndex`.

similarity   `similar`, under the `weighted_space`, with what rows have `in_common`
anomalies    `outliers`, and the `reasons` for them
imputation   `impute`, which has `filling` model each column on one of the `scales`
"""

from nearkin.unlabelled.anomalies import outliers
from nearkin.unlabelled.imputation import impute
from nearkin.unlabelled.similarity import similar

__all__ = ["impute", "outliers", "similar"]
