"""The pictures of one job."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from kume.algorithms.specs.errors import counted
from kume.algorithms.specs.table import Dataset
from kume.plots.canvas import (
    CUT_RED,
    INK,
    cluster_legend,
    colour,
    draw_points,
    drawn,
    marker,
    say,
    set_title,
    short,
    show_dates,
)
from kume.plots.contour import ARRAYS, draw_contour
from kume.plots.dendrogram import draw_dendrogram
from kume.plots.plane import Plane, PlottedJob, as_drawn, plane_of, thinned
from kume.plots.views import check_view, job_views

_MOST_EDGES = 15_000
_MOST_FEATURES = 30


def job_figure(
    summary: dict[str, Any],
    arrays: Mapping[str, np.ndarray],
    dataset: Dataset,
    features: Sequence[str],
    view: str = "scatter",
    x: str | None = None,
    y: str | None = None,
) -> Figure:
    """`features` are the dataset's names for the job's features. `x` and `y` name columns to draw in their place."""
    check_view(view, job_views(summary))
    picture = _Picture(PlottedJob(summary, arrays, dataset, features), [name for name in (x, y) if name])

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        extra = getattr(picture, view)(axes) or []
        set_title(axes, f"{summary['algorithm']}: {counted(summary['n_clusters'], 'cluster')}{picture.remark}")
        if view != "matrix":
            sizes = [(cluster["label"], cluster["size"]) for cluster in summary["clusters"]]
            cluster_legend(figure, sizes, summary["n_clusters"], summary["n_noise"] * (view != "profiles"), extra)

    return drawn(draw)


class _Picture:
    """Each view draws on the axes, and gives any entries to add to the legend."""

    def __init__(self, job: PlottedJob, columns: list[str]) -> None:
        self._job, self._columns, self._labels = job, columns, job.arrays["labels"]
        self.remark = ""  # for the title

    def scatter(self, axes: Axes) -> None:
        self._points(axes)

    def graph(self, axes: Axes) -> list[Line2D]:
        plane, (edges, kept) = self._points(axes, scale=0.8), self._arrays("edges", "kept")
        styles: list[tuple[np.ndarray, dict[str, Any]]] = [
            (edges[~kept], {"color": CUT_RED, "linestyle": (0, (3, 2)), "label": "cut edge"}),
            (edges[kept], {"color": "#666666", "label": "kept edge"}),
        ]
        for some, style in styles:
            # The longest are the ones that can be seen at this size.
            lines = plane.at(some[:: len(some) // (10 * _MOST_EDGES) + 1].ravel()).reshape(-1, 2, 2)
            lines = lines[np.argsort(np.square(lines[:, 0] - lines[:, 1]).sum(axis=1))[-_MOST_EDGES // 3 :]]
            alpha = float(np.clip(300 / max(1, len(lines)), 0.3, 0.9))
            axes.add_collection(
                LineCollection(
                    list(lines), linewidths=0.7, alpha=alpha, zorder=1, rasterized=len(lines) > 3000, **style
                )
            )
        return [Line2D([], [], lw=1, **style) for _, style in styles]

    def contour(self, axes: Axes) -> list[Line2D]:
        plane, arrays = self._points(axes), self._arrays(*ARRAYS)
        is_exact = draw_contour(axes, plane, arrays, self._job.summary)
        self.remark += "" if plane.is_exact else "; contour in this plane only"
        self.remark += "" if is_exact else "; contour approximate"
        return [
            Line2D([], [], color=INK, lw=1, label="contour"),
            Line2D([], [], ls="", marker="o", mfc="none", mec=INK, label="support vector"),
        ]

    def dendrogram(self, axes: Axes) -> list[Line2D]:
        return draw_dendrogram(axes, self._arrays("linkage")[0], self._labels[self._labels >= -1], self._job.summary)

    def profiles(self, axes: Axes) -> None:
        summary = self._job.summary
        clusters = sorted(summary["clusters"], key=lambda cluster: -cluster["size"])[:12]
        numbers = [index for index, value in enumerate(clusters[0]["center"]) if isinstance(value, float)][
            :_MOST_FEATURES
        ]
        columns, rows = list(self._job.single_columns().items()), thinned(self._labels)
        names = [columns[index][0] for index in numbers]
        values = np.array([columns[index][1].values[rows] for index in numbers], np.float64)
        means, deviations = np.nanmean(values, axis=1), np.nanstd(values, axis=1)
        for cluster in clusters:
            offsets = (np.array([cluster["center"][index] for index in numbers]) - means) / np.where(
                deviations, deviations, 1
            )
            axes.plot(offsets, marker=marker(cluster["label"]), color=colour(cluster["label"]))
        axes.axhline(0, color="#bbbbbb", lw=0.8, zorder=0)
        axes.set_xticks(range(len(names)), [short(name, 24) for name in names], rotation=30, ha="right")
        axes.set_ylabel("Centre, in standard deviations from the mean")

    def matrix(self, axes: Axes) -> None:
        order, column_order = self._arrays("order", "column_order")
        columns = self._job.single_columns()
        names, order = list(columns), order[:: len(order) // 1500 + 1]
        if len(names) != len(column_order):
            return say(axes.figure.figure, "The columns were transformed, so the table itself cannot be shown.")
        names = [names[index] for index in column_order]
        cells = np.column_stack([as_drawn(columns[name]).values[order] for name in names])
        axes.figure.colorbar(axes.imshow(cells, cmap="cividis", aspect="auto", interpolation="nearest"), label="Value")
        for row in np.flatnonzero(np.diff(self._labels[order])).tolist():
            axes.axhline(row + 0.5, color=CUT_RED, lw=1.2)
        shown = range(0, len(names), len(names) // _MOST_FEATURES + 1)
        axes.set_xticks(shown, [short(names[index], 24) for index in shown], rotation=30, ha="right")
        axes.set(yticks=[], ylabel="Rows, reordered; lines separate the clusters")
        return None

    def _arrays(self, *names: str) -> list[np.ndarray]:
        return [self._job.arrays[name] for name in names]

    def _points(self, axes: Axes, scale: float = 1) -> Plane:
        rows = thinned(self._labels)
        plane = plane_of(self._job, rows, self._columns)
        places = plane.at(rows)
        draw_points(axes, places, self._labels[rows], scale)
        width, height = np.ptp(np.nan_to_num(places), axis=0)
        show_dates(axes, plane.are_dates)
        if height / 4 < width < 4 * height and not any(plane.are_dates):  # then a circle may as well look like one
            axes.set_aspect("equal", adjustable="datalim")
        axes.set(xlabel=plane.x_name, ylabel=plane.y_name)
        if len(rows) < (total := len(self._labels) - self._job.summary["n_dropped"]):
            self.remark = f" ({len(rows):,} of {total:,} rows shown)"
        return plane
