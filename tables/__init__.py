"""Turns what users send into columns."""
