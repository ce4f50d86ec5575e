"""Judges from a matrix's values how it was rounded: to single precision, or to the digits of a text file."""

from typing import NamedTuple

import numpy as np

from kume.algorithms.arrays import Floats

_SINGLE = 16 * float(np.finfo(np.float32).eps)  # what a sum of many products in single precision may be off by
_SINGLE_DIGITS, _MOST_DECIMALS = 9, 12
_JUDGED_ROWS = 32


class Rounding(NamedTuple):
    largest: float
    noise: float = 0  # of arithmetic, which may move any cell, even a zero
    decimals: int | None = None  # the fewest that write every cell
    digits: int | None = None  # likewise, of significant digits

    def last_digit(self, cells: Floats) -> Floats:
        """What a step in each cell's last digit is worth, or 0 where that is too coarse to be taken for rounding."""
        step = np.full(cells.shape, 0 if self.decimals is None else 0.1**self.decimals)
        if self.digits is not None:
            own = _leading_power(cells) * 0.1 ** (self.digits - 1)
            step = np.maximum(step, np.where(self._is_fine(own), own, 0))
        return np.where(self._is_fine(step), step, 0)

    def _is_fine(self, step: Floats) -> np.ndarray:
        """Hundredths may be a fiftieth of the largest cell, and tenths a thousandth. Whole numbers are exact."""
        return np.asarray((step < 0.5) & (step <= self.largest / np.where(step < 0.05, 50, 1000)))


def rounding_of(matrix: Floats) -> Rounding:
    least, most = matrix.min(), matrix.max()
    largest = float(max(-least, most))
    cells = np.concatenate([matrix[:: len(matrix) // _JUDGED_ROWS + 1].ravel(), matrix.diagonal(), [least, most]])
    cells = cells[cells != 0]
    if largest < 2**24 and (cells == np.rint(cells)).all():
        return Rounding(largest)
    decimals = next((count for count in range(_MOST_DECIMALS + 1) if _are_whole(cells * 10.0**count)), None)
    leading = cells / _leading_power(cells)
    digits = next((count for count in range(1, _SINGLE_DIGITS + 1) if _are_whole(leading * 10.0 ** (count - 1))), None)
    with np.errstate(over="ignore"):
        from_single = np.abs(cells - cells.astype(np.float32)).max()
    is_single = (digits and decimals != 0) or from_single <= (0.51 * 0.1**decimals if decimals else 0)
    # Small cosine distances are differences from 1, and have its noise.
    noise = min(_SINGLE * max(largest, 1), 1e-3 * largest) if is_single else 0
    return Rounding(largest, noise, decimals, digits)


def _leading_power(cells: Floats) -> Floats:
    return np.asarray(10 ** np.floor(np.log10(np.maximum(np.abs(cells), 1e-300))))


def _are_whole(values: Floats) -> bool:
    return bool(np.allclose(values, np.rint(values), 1e-14, 0))
