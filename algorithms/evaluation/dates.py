"""Writes points in time, held as days since 1970, as ISO text."""

import math

import numpy as np

from kume.algorithms.arrays import Floats

_SECONDS_A_DAY = 86_400


class Calendar:
    """Writes as finely as its column does: dates, times of day, or both."""

    def __init__(self, days: Floats) -> None:
        has_times = bool((days != np.floor(days)).any())
        self._unit, self._steps = ("s", _SECONDS_A_DAY) if has_times else ("D", 1)
        self._has_dates = not (has_times and days.min() >= 0 and days.max() < 1)

    def nearest(self, days: float) -> str:
        return self._text(round(days * self._steps))

    def at_most(self, days: float) -> str:
        """For a threshold: the column's values fall on the same side of it as before."""
        rounding = 1e-3 if self._steps > 1 else 0  # of a second, since seconds are not exact in days
        return self._text(math.floor(days * self._steps + rounding))

    def _text(self, steps: int) -> str:
        text = str(np.array(steps, f"datetime64[{self._unit}]"))
        return text if self._has_dates else text.partition("T")[2]
