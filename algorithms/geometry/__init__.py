"""Distances, neighbour search and the structures built on them, shared by every algorithm."""
