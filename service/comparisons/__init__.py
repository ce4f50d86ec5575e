"""Comparisons: studies whose runs are stored as ordinary jobs."""
