"""Exact predicates, Delaunay triangulation, empty regions and spanning trees."""
