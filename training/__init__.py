"""Fits the judge that `auto` ranks with, on synthetic data alone: `python -m training`."""
