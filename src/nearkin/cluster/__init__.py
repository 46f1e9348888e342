"""Dask: an index whose rows are spread over workers, and models that work on a cluster.

sources     where the rows come from, as recipes that a worker can follow again
shards      the index: one resident segment for each shard, and a tree that merges their answers
models      fitting and predicting on the workers
waiting     connecting, and turning a cluster's failures into messages
"""

from importlib.util import find_spec

from nearkin.errors import missing_extra

if find_spec("distributed") is None:
    raise missing_extra("Working on a cluster", "dask")

from nearkin.cluster.shards import ShardedIndex

__all__ = ["ShardedIndex"]
