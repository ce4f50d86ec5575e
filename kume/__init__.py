"""Clustering, with its flops, time and memory: in this process, or on a service."""
