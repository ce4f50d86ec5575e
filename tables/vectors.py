"""Reads columns whose cells are equally long lists of numbers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kume.algorithms.arrays import Flags, Longs
from kume.algorithms.specs.errors import InvalidInput, counted
from kume.algorithms.specs.table import ColumnType
from kume.tables.cells import Arrow, Cells, Frame
from kume.tables.census import are_few
from kume.tables.limits import check_unpacked
from kume.tables.options import ReadOptions
from kume.tables.spelling import flags, missing_marks

_MISSING = frozenset({"", *missing_marks(ReadOptions())})
_FIRST_CELLS = 16
_NUMBER = r"(?i)^([-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)|null|none)$"
_NUMPY_SCALAR = r"np\.(?:float|u?int)\d+\(([^()]*)\)"


def vectors_in(cells: Cells, name: str, declared: ColumnType | None, frame: Frame) -> np.ndarray | None:
    """One block, with a row of NaN for a missing vector; or None if the column holds something else."""
    is_block = cells.numbers is not None and cells.numbers.ndim == 2
    if declared not in (None, "vector"):
        if is_block or cells.lists is not None:
            raise InvalidInput(f"{name!r} holds vectors, so it cannot be read as {declared}", "types")
        return None
    if is_block:
        return cells.numbers
    if cells.lists is not None:
        lists, is_present = cells.lists, flags(cells.lists.is_valid())
        lengths = _lengths(lists)
    elif declared or (cells.text is not None and _may_hold_lists(cells.text)):
        lists, lengths, is_present = _parse(cells.as_text(), name, frame)
    else:
        return None

    length = _usual_length(lengths, is_present, bool(declared))
    if declared and not length:
        raise InvalidInput(f"{name!r} holds no lists of numbers, such as [1, 0.5]", "types")
    if not length:
        return None
    if (is_odd := is_present & (lengths != length)).any():
        row = int(is_odd.argmax())
        found = f"has {counted(int(lengths[row]), 'number')}" if lengths[row] >= 0 else "is not a list of numbers"
        fix = "correct it" + (f", or set types={name}:text" if cells.lists is None else " or leave it empty")
        raise InvalidInput(
            f"{frame.place(row)}, column {name!r}: the cell {found}, but the other vectors have {length}; {fix}"
        )
    return _block(lists, is_present, length)


def are_vectors(lists: Arrow) -> bool:
    """Whether typed lists hold numbers, and nearly all are equally long. A format gives any others as text."""
    kind = lists.type.value_type
    is_numeric = pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind)
    return is_numeric and bool(_usual_length(_lengths(lists), flags(lists.is_valid())))


def precision_of(dtype: np.dtype) -> type[np.floating]:
    return np.float32 if dtype.kind == "f" and dtype.itemsize <= 4 else np.float64


def _lengths(lists: Arrow) -> Longs:
    """−1 where there is no list."""
    return np.asarray(pc.list_value_length(lists).fill_null(-1), np.int64)


def _usual_length(lengths: Longs, is_present: Flags, is_declared: bool = False) -> int:
    """0 unless nearly all cells agree. One number in brackets is more often a note than a vector."""
    usual, counts = np.unique(lengths[lengths > 0], return_counts=True)
    if not len(usual):
        return 0
    length, present = int(usual[counts.argmax()]), int(is_present.sum())
    strays = present - int(counts.max())
    return length if is_declared or (length > 1 and are_few(strays, present) and 2 * strays < present) else 0


def _may_hold_lists(text: Arrow) -> bool:
    """A table may have thousands of columns, so the first cells decide wherever they can."""
    first = [cell.strip() for cell in text[:_FIRST_CELLS].to_pylist() if cell]
    if any(cell.startswith(("[", "{")) for cell in first):
        return True
    if len(text) <= _FIRST_CELLS or sum(cell.lower() not in _MISSING for cell in first) > 2:
        return False
    return any(pc.any(pc.starts_with(text, bracket)).as_py() for bracket in "[{")


def _parse(text: Arrow, name: str, frame: Frame) -> tuple[Arrow, Longs, Flags]:
    """The lists, their lengths, and the cells that are not missing. A few rows at a time, to save memory."""
    step = max(1, len(text) * (1 << 22) // max(1, text.nbytes))
    parts, present = [], []
    for start in range(0, len(text), step):
        cells = pc.ascii_trim_whitespace(pa.chunked_array(text[start : start + step]).combine_chunks())
        is_list = pc.and_(
            pc.match_substring_regex(cells, r"^[\[{]"), pc.or_(*(pc.ends_with(cells, end) for end in "]}"))
        )
        others = pc.utf8_lower(pc.if_else(is_list, "[]", cells))
        present.append(~flags(pc.is_in(others, pa.array(sorted(_MISSING), others.type))))
        inner = pc.binary_slice(pc.if_else(is_list, cells, None).cast(pa.large_binary()), 1, -1)
        lists, is_cut = _split(pc.ascii_trim_whitespace(inner.cast(pa.large_string())))
        if is_cut.any():
            raise InvalidInput(
                f"{frame.place(start + int(is_cut.argmax()))}, column {name!r}: the vector was cut short with '...' "
                f"when it was saved; save it as a list or as Parquet, or set types={name}:text"
            )
        parts.append(lists)
    lists = pa.chunked_array(parts)
    return lists, _lengths(lists), np.concatenate(present)


def _split(inner: Arrow) -> tuple[Arrow, Flags]:
    """From what stands between the brackets: lists, null unless all numbers; and the rows that numpy cut."""
    if pc.any(pc.starts_with(inner, "np.")).as_py():
        inner = pc.replace_substring_regex(inner, _NUMPY_SCALAR, r"\1")
    lists = pc.if_else(pc.match_substring(inner, ","), pc.split_pattern(inner, ","), pc.ascii_split_whitespace(inner))
    items, is_cut = pc.ascii_trim_whitespace(lists.values), np.zeros(len(lists), np.bool_)
    is_other = flags(lists.is_null())
    try:
        numbers = items.cast(pa.float64())
    except pa.ArrowInvalid:
        rows = np.repeat(np.arange(len(lists)), np.diff(lists.offsets))
        is_number, is_dots = flags(pc.match_substring_regex(items, _NUMBER)), flags(pc.equal(items, "..."))
        is_other[rows[~is_number & ~is_dots]] = True
        is_cut[rows[is_dots]] = True
        is_cut &= ~is_other & (_lengths(lists) > 2)
        is_other[rows[is_dots]] = True
        is_number &= ~flags(pc.match_substring_regex(items, "(?i)null|none"))
        numbers = pc.if_else(is_number, items, None).cast(pa.float64())
    return pa.ListArray.from_arrays(lists.offsets, numbers, mask=pa.array(is_other)), is_cut


def _block(lists: Arrow, is_present: Flags, length: int) -> np.ndarray:
    kind = lists.type.value_type
    dtype = np.dtype(precision_of(np.dtype(kind.to_pandas_dtype())) if pa.types.is_floating(kind) else np.float64)
    check_unpacked(len(lists) * length * dtype.itemsize)
    block, start = np.empty((len(lists), length), dtype), 0
    for chunk in pa.chunked_array(lists).chunks:
        rows = slice(start, start := start + len(chunk))
        values = chunk.flatten().cast(pa.from_numpy_dtype(dtype), safe=False).to_numpy(zero_copy_only=False)
        block[rows][is_present[rows] if chunk.null_count else slice(None)] = values.reshape(-1, length)
    block[~is_present] = np.nan
    return block
