"""The steps of a preparation, as learned from a job's data. They are stored, so that new rows get the same."""

from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel

from kume.algorithms.arrays import Floats
from kume.algorithms.neighbors.distinct import distinct_rows
from kume.algorithms.neighbors.metrics import ABSENT
from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.recipe import MetricName

if TYPE_CHECKING:
    from kume.algorithms.preparation.statistics import Learner


class Projection(BaseModel):
    origin: list[float]
    axes: list[list[float]]  # one row an input column

    def apply(self, values: Floats) -> Floats:
        # Copies of a row must stay copies, and BLAS rounds a row differently at different places in a matrix.
        distinct = distinct_rows(values)
        projected: Floats = (values[distinct.first_rows] - self.origin) @ np.array(self.axes)
        return projected[distinct.of_row]


class Preparation(BaseModel):
    """Works on tables with one column a feature, in which a category is its index in `levels`."""

    features: list[str]
    levels: dict[str, list[str]]
    metric: MetricName
    fills: list[float] | None = None
    logged: list[str] = []
    shifts: list[float] | None = None
    divisors: list[float] | None = None
    components: Projection | None = None
    whitening: Projection | None = None

    def apply(self, values: Floats, rows: np.ndarray | None = None, learner: Learner | None = None) -> Floats:
        """With a learner, each step is learned just before it is taken. `rows` are for messages."""
        rows = np.arange(len(values)) if rows is None else rows
        self._check_degrees(values, rows)
        values = self.take_logs(values, rows)
        if learner:
            is_number = np.array([name not in self.levels for name in self.features])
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
        return 3 if self.metric == "haversine" else self._encode(np.zeros((0, len(self.features)))).shape[1]

    def take_logs(self, values: Floats, rows: np.ndarray) -> Floats:
        if not self.logged:
            return values
        logged = np.isin(self.features, self.logged)
        self.refuse((values <= -1) & logged, values, rows, "has no log(1 + x); take the column out of preprocess.log")
        values = values.copy()
        values[:, logged] = np.log1p(values[:, logged])
        return values

    def _rescale(self, values: Floats) -> Floats:
        return values if self.shifts is None else (values - self.shifts) / np.array(self.divisors)

    def _encode(self, values: Floats) -> Floats:
        """Gives each level of a category a column, unless the metric compares categories as they are."""
        if not self.levels or self.metric in ("hamming", "jaccard"):
            return values
        # Two levels differ in two columns, and Gower's distance counts that as one.
        present = 0.5 if self.metric == "gower" else 1.0
        columns = [
            present * (values[:, [index]] == np.arange(len(self.levels[name])))
            if name in self.levels
            else values[:, [index]]
            for index, name in enumerate(self.features)
        ]
        return np.hstack(columns)

    def _embed(self, values: Floats, rows: np.ndarray) -> Floats:
        """Moves to coordinates in which the metric is a plainer one."""
        if self.whitening:
            return self.whitening.apply(values)
        if self.metric == "jaccard":
            is_number = [name not in self.levels for name in self.features]
            return np.where(np.isnan(values) | (values == 0) & is_number, ABSENT, np.where(is_number, 1.0, values))
        if self.metric == "haversine":
            return unit_vectors(values)
        if self.metric == "cosine":
            # Dividing by the largest entry first makes multiples of one row identical, and keeps squares in range.
            largest = np.abs(values).max(axis=1, keepdims=True)
            if not largest.all():
                row = rows[largest.argmin()]
                raise InvalidInput(
                    f"row {row} is all zeros, so it has no direction; remove it or change metric", "metric"
                )
            values = values / largest
            values /= np.sqrt(np.square(values).sum(axis=1, keepdims=True))
        return values

    def _check_degrees(self, values: Floats, rows: np.ndarray) -> None:
        if self.metric == "haversine":
            outside = (values < [-90, -180]) | (values > [90, 360])
            fix = "is out of range: haversine takes latitude (−90 to 90), then longitude (−180 to 360)"
            self.refuse(outside, values, rows, fix)

    def refuse(self, wrong: np.ndarray, values: Floats, rows: np.ndarray, cause: str) -> None:
        if wrong.any():
            row, column = divmod(int(wrong.argmax()), wrong.shape[1])
            raise InvalidInput(f"row {rows[row]}, column {self.features[column]!r}: {values[row, column]:g} {cause}")


def unit_vectors(degrees: Floats) -> Floats:
    """Latitudes and longitudes as points on the unit sphere. Two names of one place give the same point."""
    latitude = np.radians(degrees[:, 0])
    longitude = np.radians(np.where(degrees[:, 1] >= 180, degrees[:, 1] - 360, degrees[:, 1]))
    ring = np.where(np.abs(degrees[:, 0]) == 90, 0.0, np.cos(latitude))
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
