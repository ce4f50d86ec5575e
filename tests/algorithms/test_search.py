"""The neighbour search, where single precision would go wrong, against every pair's key."""

import numpy as np
import pytest

from kume.algorithms.geometry.spanning_tree import spanning_tree
from kume.algorithms.neighbors import search
from kume.algorithms.neighbors.distinct import distinct_rows
from kume.algorithms.neighbors.many_centers import nearest_of_many
from kume.algorithms.neighbors.metrics import Space
from kume.algorithms.neighbors.nearest import nearest_neighbors
from kume.algorithms.neighbors.screen import is_worthwhile
from kume.algorithms.neighbors.search import REACH, UNWEIGHTED, WARD, weigh_tree
from kume.algorithms.neighbors.tree import build_tree

ROWS, FEATURES = 1603, 40
AWKWARD = {
    "normal": lambda random, noise: noise,
    "timestamps": lambda random, noise: 1.7e12 + noise,
    "huge": lambda random, noise: 1e95 * noise,
    "tiny": lambda random, noise: 1e-95 * noise,
    "one far row": lambda random, noise: np.vstack([np.full((1, FEATURES), 1e30), noise[1:]]),
    "specks far apart": lambda random, noise: noise[random.integers(90, size=ROWS)] + 1e-9 * noise,
    "ties": lambda random, noise: (noise > 1).astype(float),
    "near ties": lambda random, noise: (noise > 1) + 1e-8 * noise,
    "copies": lambda random, noise: noise[random.integers(4, size=ROWS)],
    "heavy tails": lambda random, noise: np.exp(6 * noise),
}


def awkward(name):
    random = np.random.default_rng(0)
    return AWKWARD[name](random, random.normal(size=(ROWS, FEATURES)))


@pytest.mark.parametrize("kind", [None, REACH, WARD], ids=["plain", "reach", "ward"])
@pytest.mark.parametrize("name", AWKWARD)
def test_the_screen_changes_no_neighbor_and_no_key(name, kind):
    tree = build_tree(Space(awkward(name)))
    assert is_worthwhile(tree)
    keys = sum(np.square(column[:, None] - column) for column in tree.points.T)
    np.fill_diagonal(keys, np.inf)
    weights = np.sort(keys)[:, 3].copy() if kind == REACH else 1.0 + tree.order % 5
    if kind == REACH:
        keys = np.maximum(keys, np.maximum.outer(weights, weights))
    elif kind == WARD:
        keys *= weights[:, None] * (2 * weights) / (weights[:, None] + weights)
    nearest = np.lexsort([np.broadcast_to(tree.order, keys.shape), keys])[:, :6]

    found = nearest_neighbors(tree, 6, [3, 15], weighting=weigh_tree(tree, kind, weights) if kind else UNWEIGHTED)
    np.testing.assert_array_equal(found.positions, nearest)
    np.testing.assert_array_equal(found.keys, np.sort(keys)[:, :6])
    np.testing.assert_array_equal(found.at_ranks.T, np.sort(keys)[:, [2, 14]])


@pytest.mark.parametrize("name", AWKWARD)
def test_distinct_rows_are_numpys(name):
    points = np.tile(awkward(name)[:, :3], (45, 1))  # more rows than one chunk
    _, first_rows, of_row = np.unique(points, axis=0, return_index=True, return_inverse=True)
    found = distinct_rows(points)
    np.testing.assert_array_equal(found.first_rows, first_rows)
    np.testing.assert_array_equal(found.of_row, of_row.ravel())


@pytest.mark.parametrize("features", [1, 4])
@pytest.mark.parametrize("name", AWKWARD)
def test_boxes_rule_out_no_nearest_center(name, features):
    centers, points = awkward(name)[:, :features].copy(), awkward(name)[:, -2 * features :].reshape(-1, features)
    keys = sum(np.square(ours[:, None] - theirs) for ours, theirs in zip(points.T, centers.T, strict=True))
    np.testing.assert_array_equal(nearest_of_many(points, centers), keys.argmin(axis=1))


def test_distinct_rows_when_the_first_column_ties_for_longer_than_a_chunk():
    random = np.random.default_rng(0)
    first = random.choice(5, 200_000, p=[0.01, 0.45, 0.04, 0.49, 0.01])
    points = np.column_stack([first, random.integers(50_000, size=len(first))]).astype(float)
    _, first_rows, of_row = np.unique(points @ [50_000, 1], return_index=True, return_inverse=True)
    found = distinct_rows(points)
    assert np.array_equal(found.first_rows, first_rows) and np.array_equal(found.of_row, of_row)


def test_returning_after_each_packet_changes_no_spanning_tree(monkeypatch):
    tree = build_tree(Space(awkward("specks far apart")))
    expected = spanning_tree(tree, nearest_neighbors(tree, 2))
    monkeypatch.setattr(search, "_CELLS_A_CALL", 1)
    assert search.packets_a_call(tree) == 1
    found = spanning_tree(tree, nearest_neighbors(tree, 2))
    assert np.array_equal(found.ends, expected.ends) and np.array_equal(found.keys, expected.keys)
