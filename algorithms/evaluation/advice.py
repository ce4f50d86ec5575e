"""Warns of a result that is unlikely to be what the user wanted, and says what to change."""

from typing import Any

from kume.algorithms.arrays import Floats
from kume.algorithms.specs.algorithm import Algorithm
from kume.algorithms.specs.errors import counted

_FRAGMENT_SIZE = 5
_MANY_FRAGMENTS, _MANY_CLUSTERS = 10, 100


def advice(
    algorithm: Algorithm, params: dict[str, Any], details: dict[str, Any], copies: Floats, min_size: int
) -> list[str]:
    """`copies` are the clusters' sizes, in rows or in the copies that weighted rows stand for."""
    warnings = []
    k, clusters = params.get("k"), len(copies)
    if clusters == 0:
        fix = "lower min_cluster_size, or " if min_size > 1 else ""
        warnings.append(f"Every row is noise: {fix}{algorithm.less_noise or algorithm.fewer_clusters}.")
    elif clusters == 1:
        warnings.append(f"There is only one cluster: {algorithm.more_clusters} for more.")
    if k is not None and clusters < k:
        warnings.append(f"Only {counted(clusters, 'cluster')} came out of the {k} asked for.")
    fragments = int((copies < _FRAGMENT_SIZE).sum())
    if k is None and (fragments >= _MANY_FRAGMENTS or clusters >= _MANY_CLUSTERS):
        warnings.append(
            f"There are {clusters:,} clusters, and {fragments:,} have fewer than {_FRAGMENT_SIZE} rows: "
            f"raise min_cluster_size to call small ones noise, or {algorithm.fewer_clusters} to merge them."
        )
    if details.get("converged") is False:
        fix = ": raise params.max_iterations" if "max_iterations" in params else ""
        warnings.append(f"It stopped after {counted(details['iterations'], 'iteration')} without converging{fix}.")
    return warnings
