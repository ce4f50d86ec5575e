"""Metrics, the k-d tree, and the searches for nearest neighbours and nearest centres."""
