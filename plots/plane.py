"""Puts a job's rows on a plane: two columns, the leading principal components, or a matrix's classical scaling."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.table import Dataset, Table
from kume.algorithms.specs.validation import stored_names
from kume.plots.canvas import short

_MOST_POINTS = 20_000
_FITTED_ROWS = 1500
_MOST_LEVELS = 20


class PlottedJob(NamedTuple):
    summary: dict[str, Any]
    arrays: Mapping[str, np.ndarray]
    dataset: Dataset
    features: Sequence[str]  # the dataset's names for the summary's features: a prediction's may differ


class Plane(NamedTuple):
    at: Callable[[np.ndarray], np.ndarray]  # the places of rows
    x_name: str
    y_name: str
    is_exact: bool  # whether it shows all that the algorithm saw


def thinned(labels: np.ndarray, most: int = _MOST_POINTS) -> np.ndarray:
    """The rows to draw. One of each cluster stays, so that small ones are seen."""
    rows = np.flatnonzero(labels >= -1)
    if len(rows) <= most:
        return rows
    last_of = np.zeros(labels.max() + 2, np.int64)
    last_of[labels[rows] + 1] = rows
    return np.union1d(np.random.default_rng(0).choice(rows, most, replace=False), last_of[last_of > 0][: most // 4])


def plane_of(job: PlottedJob, rows: np.ndarray, chosen: Sequence[str] = ()) -> Plane:
    dataset, summary = job.dataset, job.summary
    features = stored_names(chosen, dataset.columns, "x") if chosen else job.features
    columns = dataset.read(features)
    are_numbers = all(column.levels is None for column in columns.values())
    sample = rows[:: len(rows) // _FITTED_ROWS + 1]
    if chosen and not are_numbers:
        raise InvalidInput("x and y must be columns of numbers", "x")
    if dataset.kind != "table" and not chosen:
        return _scaling(columns, sample, dataset.kind)
    if len(features) > 2 or not are_numbers:
        return _components(columns, sample, job)
    if summary["metric"] == "haversine" and not chosen:
        features = features[::-1]
    x, y = columns[features[0]].values, columns[features[-1]].values if len(features) == 2 else np.arange(dataset.rows)
    return Plane(
        lambda some: np.column_stack([x[some], y[some]]),
        short(features[0]),
        short(features[1]) if len(features) == 2 else "row",
        not chosen,
    )


def _components(columns: Table, sample: np.ndarray, job: PlottedJob) -> Plane:
    summary, steps = job.summary, job.summary["preprocess"]
    logged = {own for own, name in zip(job.features, summary["features"], strict=True) if name in steps["log"]}
    is_scaled = steps["scale"] != "none" or summary["metric"] in ("mahalanobis", "gower")

    def table(rows: np.ndarray) -> np.ndarray:
        parts = []
        for name, column in columns.items():
            values, levels = column.values, column.levels
            if levels is not None:
                parts += [values[rows] == code for code in range(min(len(levels), _MOST_LEVELS))]
                continue
            own, fitted = (np.log1p(values[each]) if name in logged else values[each] for each in (rows, sample))
            fitted = np.append(fitted[~np.isnan(fitted)], [] if np.isfinite(fitted).any() else [0])
            parts.append(np.nan_to_num(own - fitted.mean()) / ((is_scaled and fitted.std()) or 1))
        return np.column_stack([*parts, np.zeros((len(rows), 2))])

    fitted = table(sample)
    mean = fitted.mean(axis=0)
    variances, axes = np.linalg.eigh((fitted - mean).T @ (fitted - mean))
    shares, axes = np.maximum(variances[::-1], 0) / (variances.sum() or 1), axes[:, ::-1]
    kept = steps["components"] or []
    pair = [number - 1 for number in kept[:2]] if len(kept) >= 2 and max(kept) <= len(shares) else [0, 1]
    axes = axes[:, pair] * np.sign(axes[np.abs(axes[:, pair]).argmax(axis=0), pair])
    x_name, y_name = (f"Principal component {index + 1} ({shares[index]:.0%} of the variance)" for index in pair)
    return Plane(lambda rows: (table(rows) - mean) @ axes, x_name, y_name, len(kept) == 2)


def _scaling(columns: Table, sample: np.ndarray, kind: str) -> Plane:
    """Classical scaling of a few rows, with the others placed by their distances to those."""
    landmarks, arrays = sample[:: len(sample) // 300 + 1], list(columns.values())
    to_landmarks = np.column_stack([arrays[row].values for row in landmarks])
    squares = np.square(to_landmarks if kind == "distances" else to_landmarks.max() - to_landmarks)
    among = squares[landmarks] - squares[landmarks].mean(axis=0)
    variances, axes = np.linalg.eigh(np.pad(-0.5 * (among - among.mean(axis=1, keepdims=True)), (0, 1)))
    weights = axes[:-1, :-3:-1] / np.sqrt(np.maximum(variances[:-3:-1], 1e-12 * variances[-1] + 1e-300))
    places = -0.5 * (squares - squares[landmarks].mean(axis=0)) @ weights
    return Plane(lambda rows: places[rows], "Principal coordinate 1", "Principal coordinate 2", False)
