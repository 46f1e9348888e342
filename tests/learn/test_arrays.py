import platform

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from nearkin.learn.arrays import dense, unit_rows


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("form", [np.array, csr_array])
def test_unit_rows_are_scikit_learns(form, dtype):
    rng = np.random.default_rng(0)
    rows = (
        rng.normal(size=(50, 40)) * (rng.random((50, 40)) < np.arange(50)[:, None] / 50)
    ).astype(dtype)
    found, expected = dense(unit_rows(form(rows))), dense(normalize(form(rows)))
    np.testing.assert_array_max_ulp(found, expected, maxulp=int(platform.machine() != "x86_64") * 2)
