"""Comparisons: expanding a request into jobs, and reading their results side by side."""
