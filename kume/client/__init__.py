"""Clustering on a service, from Python."""

from kume.client.client import Client
from kume.client.errors import ServiceError

__all__ = ["Client", "ServiceError"]
