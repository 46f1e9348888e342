"""Pickles of models, which hold what the file does and so name none of its classes."""

from dataclasses import is_dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from nearkin.model.io import migrations
from nearkin.model.io.schema import FORMAT_VERSION, to_tree
from nearkin.model.io.tensors import TensorStore
from nearkin.model.predictor import Predictor
from nearkin.model.state import State
from nearkin.pickles import Retired
from nearkin.reading import Layout
from nearkin.tensor_file import Tensors


def packed(**records: object) -> dict[str, Any]:
    tensors: Tensors = {}
    trees = {name: to_tree(record, tensors) for name, record in records.items()}
    return {"format": FORMAT_VERSION, "tensors": tensors, **trees}


def unpacked_state(saved: dict[str, Any]) -> State:
    migrations.check_version(saved["format"], "The pickle")
    return migrations.state_from(saved["state"], saved["tensors"], saved["format"])


def unpacked_predictor(saved: dict[str, Any], task: str) -> tuple[Layout, Predictor]:
    migrations.check_version(saved["format"], "The pickle")
    return migrations.predictor_from(saved, task)


def as_format_1(**objects: object) -> dict[str, Any]:
    """The first release pickled its inner classes, whose attributes were the keys of format 1."""
    store = TensorStore({})

    def tree(value: Any) -> Any:
        if isinstance(value, np.ndarray | csr_array):
            return store.put_matrix(value)
        if isinstance(value, pl.Series):
            return store.put_series(value)
        if isinstance(value, list | tuple | pl.DataFrame):
            return list(map(tree, value))
        if is_dataclass(value) or isinstance(value, Retired):
            return {"type": type(value).__name__} | {k: tree(v) for k, v in vars(value).items()}
        return value

    return {"format": 1, "tensors": store.tensors} | {k: tree(v) for k, v in objects.items()}
