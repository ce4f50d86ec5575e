"""The steps of a preparation, as learned from a job's data. They are stored, so that new rows get the same."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import BaseModel, Field

from kume.algorithms.arrays import Flags, Floats
from kume.algorithms.compute.threads import map_chunks
from kume.algorithms.neighbors.distinct import distinct_rows
from kume.algorithms.neighbors.metrics import ABSENT
from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.recipe import MATCHING_METRICS, MetricName
from kume.algorithms.specs.table import dimension_names

if TYPE_CHECKING:
    from kume.algorithms.preparation.statistics import Learner

_CELLS_A_CHUNK = 1 << 16


class Projection(BaseModel):
    origin: list[float]
    axes: list[list[float]]  # one row an input column

    def apply(self, values: Floats) -> Floats:
        # Copies of a row must stay copies, and BLAS rounds a row differently at different places in a matrix.
        distinct = distinct_rows(values)
        projected: Floats = (values[distinct.first_rows] - self.origin) @ np.array(self.axes)
        return projected[distinct.of_row]


class Preparation(BaseModel):
    """Works on tables with one column for each of `names`, in which a category is its index in `levels`."""

    features: list[str]
    dimensions: dict[str, Annotated[int, Field(ge=1, le=10**7)]] = {}  # of the features that are vectors
    dates: list[str] = []  # the features that are days since 1970
    stand_ins: dict[str, list[float]] = {}  # numbers that meant a missing value, which a few new rows cannot show
    levels: dict[str, list[str]]
    metric: MetricName
    fills: list[float] | None = None
    logged: list[str] = []
    shifts: list[float] | None = None
    divisors: list[float] | None = None
    components: Projection | None = None
    whitening: Projection | None = None

    @cached_property
    def names(self) -> list[str]:
        return dimension_names(self.features, self.dimensions)

    def is_number(self) -> Flags:
        return np.array([name not in self.levels for name in self.names])

    def runs(self) -> Iterator[tuple[slice, list[str] | None]]:
        """The columns from left to right: each category with its levels, and the numbers between them together."""
        start = 0
        for category, names in groupby(self.names, lambda name: name if name in self.levels else None):
            place = slice(start, start := start + len(list(names)))
            yield place, None if category is None else self.levels[category]

    def apply(self, values: Floats, rows: np.ndarray | None = None, learner: Learner | None = None) -> Floats:
        """With a learner, each step is learned just before it is taken. `rows` are for messages."""
        rows = np.arange(len(values)) if rows is None else rows
        self._check_degrees(values, rows)
        values = self.take_logs(values, rows)
        if learner:
            is_number = self.is_number()
            values = learner.add_noise(values, is_number)
            self.shifts, self.divisors = learner.scaling(values, is_number)
        values = self._encode(self._rescale(values))
        if learner:
            self.components = learner.components(values)
        values = self.components.apply(values) if self.components else values
        if learner:
            self.whitening = learner.whitening(values)
        return self._embed(values, rows)

    def width(self) -> int:
        """The number of coordinates that a point has."""
        if projection := self.whitening or self.components:
            return len(projection.axes[0])
        return 3 if self.metric == "haversine" else self._encode(np.zeros((0, len(self.names)))).shape[1]

    def take_logs(self, values: Floats, rows: np.ndarray) -> Floats:
        if not self.logged:
            return values
        logged = np.isin(self.names, self.logged)
        self.refuse((values <= -1) & logged, values, rows, "has no log(1 + x); take the column out of preprocess.log")
        values = values.copy()
        values[:, logged] = np.log1p(values[:, logged])
        return values

    def _rescale(self, values: Floats) -> Floats:
        return values if self.shifts is None else (values - self.shifts) / np.array(self.divisors)

    def _encode(self, values: Floats) -> Floats:
        """Gives each level of a category a column, unless the metric compares categories as they are."""
        if not self.levels or self.metric in MATCHING_METRICS:
            return values
        # Two levels differ in two columns, and Gower's distance counts that as one.
        present = 0.5 if self.metric == "gower" else 1.0
        columns = [
            values[:, place] if levels is None else present * (values[:, place] == np.arange(len(levels)))
            for place, levels in self.runs()
        ]
        return np.hstack(columns)

    def _embed(self, values: Floats, rows: np.ndarray) -> Floats:
        """Moves to coordinates in which the metric is a plainer one."""
        if self.whitening:
            return self.whitening.apply(values)
        if self.metric == "jaccard":
            is_number = self.is_number()
            return np.where(np.isnan(values) | (values == 0) & is_number, ABSENT, np.where(is_number, 1.0, values))
        if self.metric == "haversine":
            return unit_vectors(values)
        return _directions(values, rows) if self.metric == "cosine" else values

    def _check_degrees(self, values: Floats, rows: np.ndarray) -> None:
        if self.metric == "haversine":
            outside = (values < [-90, -180]) | (values > [90, 360])
            fix = "is out of range: haversine takes latitude (−90 to 90), then longitude (−180 to 360)"
            self.refuse(outside, values, rows, fix)

    def refuse(self, wrong: np.ndarray, values: Floats, rows: np.ndarray, cause: str) -> None:
        if wrong.any():
            row, column = divmod(int(wrong.argmax()), wrong.shape[1])
            raise InvalidInput(f"row {rows[row]}, column {self.names[column]!r}: {values[row, column]:g} {cause}")


def _directions(values: Floats, rows: np.ndarray) -> Floats:
    directions = np.empty(values.shape)

    def normalise(start: int, stop: int) -> Flags:
        # Dividing by the largest entry first makes multiples of one row identical, and keeps squares in range.
        largest = np.abs(values[start:stop]).max(axis=1, keepdims=True)
        if largest.all():
            scaled = np.divide(values[start:stop], largest, out=directions[start:stop])
            scaled /= np.sqrt(np.square(scaled).sum(axis=1, keepdims=True))
        return np.asarray(largest[:, 0] == 0)

    is_zero = np.concatenate(map_chunks(normalise, len(values), _CELLS_A_CHUNK // values.shape[1] + 1, quietly=True))
    if is_zero.any():
        row = rows[is_zero.argmax()]
        raise InvalidInput(f"row {row} is all zeros, so it has no direction; remove it or change metric", "metric")
    return directions


def unit_vectors(degrees: Floats) -> Floats:
    """Latitudes and longitudes as points on the unit sphere. Two names of one place give the same point."""
    latitude = np.radians(degrees[:, 0])
    longitude = np.radians(np.where(degrees[:, 1] >= 180, degrees[:, 1] - 360, degrees[:, 1]))
    ring = np.where(np.abs(degrees[:, 0]) == 90, 0.0, np.cos(latitude))
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
