import itertools
from fractions import Fraction

import numpy as np
import pytest
from scipy.spatial import Delaunay

from kume.algorithms.compute.kernel import kernel
from kume.algorithms.geometry.predicates import Plane, in_circle, new_scratch, turns_left
from tests.support import graph_oracles as oracle
from tests.support.data import FAMILIES, awkward, groups
from tests.support.jobs import run


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("features", range(1, 11))
def test_edges_are_those_that_the_linear_program_allows(family, features):
    points = awkward(family, features, 0, rows=36 if features == 2 else 16)
    sites, _, of_row = oracle.distinct(points)
    found = set(oracle.served_edges(run("delaunay", points), of_row))
    for pair in itertools.combinations(range(len(sites)), 2):
        slack = oracle.delaunay_slack(sites, *pair)
        assert slack > -1e-7 if pair in found else slack < 1e-7, pair


def edges_of(points):
    return {tuple(sorted(ends)) for ends in run("delaunay", points).arrays["edges"].tolist()}


@pytest.mark.parametrize("rows", [4, 5, 17, 33, 1001, 40_000])
@pytest.mark.parametrize("unit", [1, 2.0**-300, 2.0**300])
def test_the_plane_agrees_with_qhull(rows, unit, search_path):
    points = groups(rows if unit == 1 else min(rows, 100), apart=4)[0]
    sides = Delaunay(points).simplices[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    assert edges_of(points * unit) == {tuple(sorted(side)) for side in sides.tolist()}


def test_degenerate_planes_are_fully_triangulated():
    grid = np.indices((70, 60)).reshape(2, -1).T
    assert len(edges_of(grid)) == len(edges_of(grid * [np.pi, np.e])) == 3 * len(grid) - 3 - 2 * (69 + 59)
    angles = np.linspace(0, 2 * np.pi, 3000, endpoint=False)
    assert len(edges_of(np.column_stack([np.cos(angles), np.sin(angles)]))) == 2 * 3000 - 3
    assert len(edges_of([*([x, 0] for x in range(500)), [250, 1]])) == 499 + 500


@kernel
def signs(plane):
    return turns_left(plane, 0, 1, 2), in_circle(plane, 0, 1, 2, 3)


@pytest.mark.parametrize("gap", [None, 1e-4, 1e-9], ids=["spread", "two pairs", "two close pairs"])
def test_predicates_are_exact_where_floating_point_is_not(gap):
    random, seen = np.random.default_rng(0), set()
    for trial in range(400):
        along = np.sort(random.uniform(0, 6, 4))
        if gap:
            along[2:] = along[:2] + gap * random.normal(size=2)
        shape = [np.cos(along), np.sin(along)] if trial % 2 else [along, along / 3]
        points = np.column_stack(shape) + random.normal(size=2) / 10
        a, b, c, d = (np.array([Fraction(value) for value in point]) for point in points)

        def cross(one, other):
            return one[0] * other[1] - one[1] * other[0]

        circle = sum((p - d) @ (p - d) * cross(q - d, r - d) for p, q, r in ((a, b, c), (b, c, a), (c, a, b)))
        expected = (cross(a - c, b - c) > 0, circle > 0)
        assert signs(Plane(points, 0.0, new_scratch())) == expected
        seen.add(expected)
    assert len(seen) == 4
