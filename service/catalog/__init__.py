"""The algorithms and their parameters."""
