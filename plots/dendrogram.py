"""The top of a tree of merges. Nothing here recurses: a tree may be as deep as it has rows."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from kume.plots.canvas import CUT_RED, INK, colour

_MOST_MERGES = 300


class _Node(NamedTuple):
    x: float
    height: float
    label: int | None  # None if it spans clusters


def draw_dendrogram(axes: Axes, linkage: np.ndarray, labels: np.ndarray, summary: dict[str, Any]) -> list[Line2D]:
    count, first = len(labels), max(0, len(linkage) - _MOST_MERGES)
    children = linkage[:, :2].astype(np.int64)
    # Pointer doubling finds a leaf under every node.
    leaf_under = np.concatenate([np.arange(count), children[:, 0]])
    while (deep := np.flatnonzero(leaf_under >= count)).size:
        leaf_under[deep] = leaf_under[leaf_under[deep]]

    nodes: dict[int, _Node] = {}
    waiting = [2 * count - 2]
    while waiting:
        if (node := waiting.pop()) >= count + first:
            waiting += children[node - count, ::-1].tolist()
        else:
            nodes[node] = _Node(len(nodes), 0.0, int(labels[leaf_under[node]]))
    lines, colours, within = [], [], [0.0]
    between: list[float] = []
    for node, pair in enumerate(children[first:].tolist(), count + first):
        (one, other), height = (nodes[child] for child in pair), float(linkage[node - count, 2])
        label = one.label if one.label == other.label else None
        nodes[node] = _Node((one.x + other.x) / 2, height, label)
        lines.append([(one.x, one.height), (one.x, height), (other.x, height), (other.x, other.height)])
        colours.append(INK if label is None else colour(label))
        (between if label is None else within).append(height)
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=1))
    axes.autoscale()
    axes.set(
        xticks=[],
        ylabel="Height of the merge",
        xlabel=f"The last {len(lines):,} merges of {count:,} rows" if first else "Rows",
    )
    if not between or max(within) > min(between) or summary["n_noise"] or summary["n_clusters"] > _MOST_MERGES:
        return []  # no one height here makes this partition
    height = summary["params"].get("threshold") or (max(within) + min(between)) / 2
    return [axes.axhline(height, color=CUT_RED, ls="--", lw=1, label="cut")]
