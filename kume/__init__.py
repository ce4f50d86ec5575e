"""Clustering, with its flops, time and memory: in this process, or on a service."""

# Lazy, since the service and the command line pass through here, and need little of it.
lazy from kume.algorithms.specs.errors import InvalidInput
lazy from kume.client import Client, ServiceError
lazy from kume.comparison import Comparison, compare
lazy from kume.estimator import Clusterer
lazy from kume.local import cluster, load
lazy from kume.result import Result

__all__ = ["Client", "Clusterer", "Comparison", "InvalidInput", "Result", "ServiceError", "cluster", "compare", "load"]
