"""Scores and descriptions of a finished clustering."""
