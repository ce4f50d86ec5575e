"""Puts a job's rows on a plane: two columns, the leading principal components, or a matrix's classical scaling."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.features import stored_names
from kume.algorithms.specs.recipe import MATCHING_METRICS
from kume.algorithms.specs.table import Column, Dataset, Table, dimension_names, one_by_one
from kume.plots.canvas import short

_MOST_POINTS = 20_000
_FITTED_ROWS, _FEWEST_FITTED_ROWS = 1500, 50
_MOST_LEVELS = 20
_CELLS_A_CHUNK = 1 << 20
_FITTED_CELLS = 1 << 20


class PlottedJob(NamedTuple):
    summary: dict[str, Any]
    arrays: Mapping[str, np.ndarray]
    dataset: Dataset
    features: Sequence[str]  # the dataset's names for the summary's features: a prediction's may differ

    def single_columns(self) -> Table:
        """One for each entry of a cluster's centre."""
        table = self.dataset.read(self.features)
        dimensions = {name: column.width() for name, column in table.items() if column.values.ndim == 2}
        names = dimension_names(self.features, dimensions)
        return dict(zip(names, one_by_one(table[name] for name in self.features), strict=True))


class Plane(NamedTuple):
    at: Callable[[np.ndarray], np.ndarray]  # the places of rows
    x_name: str
    y_name: str
    is_exact: bool  # whether it shows all that the algorithm saw
    are_dates: tuple[bool, bool] = (False, False)  # of x and y, in days since 1970


def thinned(labels: np.ndarray, most: int = _MOST_POINTS) -> np.ndarray:
    """The rows to draw. One of each cluster stays, so that small ones are seen."""
    rows = np.flatnonzero(labels >= -1)
    if len(rows) <= most:
        return rows
    last_of = np.zeros(labels.max() + 2, np.int64)
    last_of[labels[rows] + 1] = rows
    return np.union1d(np.random.default_rng(0).choice(rows, most, replace=False), last_of[last_of > 0][: most // 4])


def plane_of(job: PlottedJob, rows: np.ndarray, chosen: Sequence[str] = ()) -> Plane:
    dataset, metric = job.dataset, job.summary["metric"]
    if chosen:
        return _plain(dict(_axis(name, dataset) for name in chosen), is_exact=False)
    table, sample = dataset.read(job.features), rows[:: len(rows) // _FITTED_ROWS + 1]
    if dataset.kind != "table":
        return _scaling(table, sample, dataset.kind)
    columns = [table[name] if metric in MATCHING_METRICS else as_drawn(table[name]) for name in job.features]
    if sum(map(Column.width, columns)) > 2 or any(column.levels is not None for column in columns):
        width = sum(min(len(each.levels), _MOST_LEVELS) if each.levels else each.width() for each in columns)
        most = max(_FEWEST_FITTED_ROWS, _FITTED_CELLS // width, *(job.summary["preprocess"]["components"] or ()))
        return _components(columns, sample[:: len(sample) // most or 1], job.summary)
    single = job.single_columns()
    return _plain(dict(reversed(single.items())) if metric == "haversine" else single, is_exact=True)


def as_drawn(column: Column) -> Column:
    """Dates become numbers, if their days are known."""
    return column if column.times is None or np.isnan(column.times).any() else column.as_days()


def _axis(name: str, dataset: Dataset) -> tuple[str, Column]:
    """A column, or one dimension of a vector, by its name."""
    widths = {column.name: column.dimensions or 0 for column in dataset.columns}
    part = None if name in widths else re.fullmatch(r"(.+)\[(\d{1,9})\]", name)
    if part and int(part[2]) < widths.get(part[1], 0):
        return name, Column(dataset.read([part[1]])[part[1]].values[:, int(part[2])])
    (name,) = stored_names([name], dataset.columns, "x")
    column = dataset.read([name])[name]
    if column.values.ndim == 2:
        raise InvalidInput(f"{name!r} is a vector; name one of its dimensions, such as {name}[0]", "x")
    if as_drawn(column).levels is not None:
        raise InvalidInput("x and y must be columns of numbers or dates", "x")
    return name, column


def _plain(columns: Table, is_exact: bool) -> Plane:
    """Two columns against each other, or one against the row number."""
    rows = np.arange(len(next(iter(columns.values())).values), dtype=np.float64)
    (x_name, x), (y_name, y) = [*columns.items(), ("row", Column(rows))][:2]
    across, up = as_drawn(x).values, as_drawn(y).values
    return Plane(
        lambda some: np.column_stack([across[some], up[some]]).astype(np.float64),
        short(x_name),
        short(y_name),
        is_exact,
        (x.times is not None, y.times is not None),
    )


def _components(columns: list[Column], sample: np.ndarray, summary: dict[str, Any]) -> Plane:
    steps = summary["preprocess"]
    is_scaled = steps["scale"] != "none" or summary["metric"] in ("mahalanobis", "gower")
    is_logged = np.isin(summary["features"], steps["log"])
    # New rows may have a vector for the fitted columns, or columns for the fitted vector.
    logs = [is_logged] if len(columns) == 1 else np.broadcast_to(is_logged, len(columns))
    parts = [_coordinates(column, log, sample, is_scaled) for column, log in zip(columns, logs, strict=True)]

    def table(rows: np.ndarray) -> np.ndarray:
        return np.column_stack([*(part(rows) for part in parts), np.zeros((len(rows), 2))])

    fitted = table(sample)
    mean = fitted.mean(axis=0)
    kept = steps["components"] or []
    pair = [number - 1 for number in kept[:2]] if len(kept) >= 2 and max(kept) <= min(fitted.shape) else [0, 1]
    shares, axes = _principal_axes(fitted - mean, pair)
    x_name, y_name = (
        f"Principal component {index + 1} ({share:.0%} of the variance)"
        for index, share in zip(pair, shares, strict=True)
    )

    def places(rows: np.ndarray) -> np.ndarray:
        chunks = np.array_split(rows, len(rows) * len(mean) // _CELLS_A_CHUNK + 1)
        return np.concatenate([(table(chunk) - mean) @ axes for chunk in chunks])

    return Plane(places, x_name, y_name, len(kept) == 2)


def _coordinates(
    column: Column, is_logged: np.ndarray, sample: np.ndarray, is_scaled: bool
) -> Callable[[np.ndarray], np.ndarray]:
    """From rows to a block of numbers. What is missing lies at the mean."""
    if column.levels is not None:
        codes = np.arange(min(len(column.levels), _MOST_LEVELS))
        return lambda rows: column.values[rows, None] == codes

    def numbers(rows: np.ndarray) -> np.ndarray:
        block = column.values[rows].reshape(len(rows), column.width()).astype(np.float64, copy=False)
        np.log1p(block, out=block, where=is_logged)
        return np.asarray(block)

    fitted = numbers(sample)
    fitted[:, np.isnan(fitted).all(axis=0)] = 0
    mean, deviation = np.nanmean(fitted, axis=0), np.nanstd(fitted, axis=0) * is_scaled
    return lambda rows: np.nan_to_num(numbers(rows) - mean, copy=False) / np.where(deviation, deviation, 1)


def _principal_axes(centered: np.ndarray, wanted: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Their shares of the variance, and the axes. The work is cubic only in the shorter side of the table."""
    centered = np.pad(centered, ((0, max(0, max(wanted) + 1 - len(centered))), (0, 0)))  # a row for each axis
    is_wide = centered.shape[1] > len(centered)
    variances, axes = np.linalg.eigh(centered @ centered.T if is_wide else centered.T @ centered)
    shares, axes = np.maximum(variances[::-1], 0)[wanted] / (variances.sum() or 1), axes[:, ::-1][:, wanted]
    if is_wide:
        axes = centered.T @ axes * (shares > 1e-12)
        axes /= np.maximum(np.linalg.norm(axes, axis=0), 1e-300)
    return shares, axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])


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
