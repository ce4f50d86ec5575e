"""Reads Parquet, whose columns bring their own types."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from kume.algorithms.specs.errors import InvalidInput
from kume.tables.cells import Frame
from kume.tables.formats.frames import read_frame
from kume.tables.limits import check_shape, check_unpacked
from kume.tables.options import ReadOptions


def read_parquet(path: Path, options: ReadOptions) -> Frame:
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            check_shape(file.metadata.num_rows, len(file.schema_arrow))
            batches, size = [], 0
            for batch in file.iter_batches(1024):
                check_unpacked(size := size + batch.nbytes)
                batches.append(batch)
            frame = read_frame(pa.Table.from_batches(batches, file.schema_arrow))
    except (pa.ArrowException, OSError) as error:
        raise InvalidInput(f"this is not a readable Parquet file ({type(error).__name__})") from None
    frame.read_as["format"] = "parquet"
    return frame
