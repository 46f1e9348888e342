"""The linear support-vector machine whose scores place texts in space."""

import threading
import warnings
from typing import Any

import numpy as np
from scipy import sparse

from nearkin.learn.arrays import Floats, Targets

# liblinear has one random generator for the process, so fits side by side would not repeat.
_ONE_AT_A_TIME = threading.Lock()


def fit_svm(matrix: Any, targets: Targets, seed: int, **settings: Any) -> tuple[Floats, Floats]:
    """A row of coefficients for each class, or one row for two classes, and the intercepts."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    if sparse.issparse(matrix):  # liblinear takes only 32-bit indices.
        indices = sparse.safely_cast_index_arrays(matrix, np.int32)
        matrix = sparse.csr_array((matrix.data, *indices), shape=matrix.shape)
    model = LinearSVC(dual=True, tol=0.05, random_state=seed % 2**32, **settings)
    with _ONE_AT_A_TIME, warnings.catch_warnings():
        # A rough fit places rows as well as a fine one, and validation shows it if it does not.
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(matrix, targets)
    return model.coef_, model.intercept_
