"""Reads Parquet, and Arrow's files and streams. Feather is an Arrow file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet

from kume.tables.cells import Frame
from kume.tables.formats.damage import refusing_damage
from kume.tables.formats.frames import read_frame
from kume.tables.formats.signatures import first_bytes
from kume.tables.limits import check_shape, check_unpacked

_ROWS_A_BATCH = 1024  # few, since one short cell in the file may stand for a long text in every row
_COMPRESSED_STARTS = 0xFD2FB528, 0x184D2204  # zstd and LZ4
_BEST_COMPRESSION = 1 << 16


def read_parquet(path: Path) -> Frame:
    with refusing_damage("Parquet file"), pa.OSFile(str(path)) as source:
        file = pyarrow.parquet.ParquetFile(source, pre_buffer=False, buffer_size=1 << 16)
        check_shape(file.metadata.num_rows, len(file.schema_arrow))
        groups = [file.metadata.row_group(place) for place in range(file.num_row_groups)]
        check_unpacked(sum(group.total_byte_size for group in groups))
        check_unpacked(
            4 * sum(group.column(place).num_values for group in groups for place in range(group.num_columns))
        )
        # Copying a batch frees the spare room that the decoder left in it.
        batches = (pa.concat_batches([batch]) for batch in file.iter_batches(_ROWS_A_BATCH))
        frame = read_frame(_gathered(batches, file.schema_arrow))
    frame.read_as["format"] = "parquet"
    return frame


def read_arrow(path: Path) -> Frame:
    with refusing_damage("Arrow file"), pa.OSFile(str(path)) as source:
        check_unpacked(_decompressed_size(path))
        if (start := first_bytes(path)).startswith(b"FEA1"):
            table = pyarrow.feather.read_table(source)
        elif start.startswith(b"ARROW1"):
            file = pa.ipc.open_file(source)
            table = _gathered(map(file.get_batch, range(file.num_record_batches)), file.schema)
        else:
            stream = pa.ipc.open_stream(source)
            table = _gathered(stream, stream.schema)
        table.validate(full=True)  # Arrow trusts a file's offsets, and a false one would crash the process
        return read_frame(table)


def _gathered(batches: Iterable[Any], schema: Any) -> Any:
    kept, size = [], 0
    for batch in batches:
        batch.validate()
        # All batches may share one dictionary, which is counted when it is decoded.
        parts = (each.indices if pa.types.is_dictionary(each.type) else each for each in batch.columns)
        check_unpacked(size := size + sum(part.get_total_buffer_size() for part in parts))
        kept.append(batch)
    return pa.Table.from_batches(kept, schema)


def _decompressed_size(path: Path) -> int:
    """Arrow has no call for this. Each compressed buffer is aligned to 8 bytes, and follows its own full size."""
    words = np.memmap(path, "<u8", "r", shape=path.stat().st_size // 8)
    low_halves, total = words.view("<u4")[2::2], 0
    for start in _COMPRESSED_STARTS:
        sizes = words[:-1][low_halves == start]
        total += int(sizes[sizes < _BEST_COMPRESSION * words.nbytes].sum())
    return total
