"""DuckDB, confined to one upload's folder."""

from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from kume.tables.limits import table_limits

Engine = duckdb.DuckDBPyConnection

_CELLS_A_FETCH = 1 << 20  # other requests wait while DuckDB fills arrays


def engine_for(folder: Path) -> Engine:
    config = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
    }
    limit = f"{max(table_limits().max_unpacked_size, 1 << 29)}B"  # whatever a file claims about its size
    engine = duckdb.connect(
        config={
            **config,
            "temp_directory": str(folder / "spill"),
            "memory_limit": limit,
            "max_temp_directory_size": limit,
        }
    )
    engine.execute("SET allowed_directories = [?]", [str(folder)])
    engine.execute("SET enable_external_access = false; SET enable_progress_bar = false; SET lock_configuration = true")
    return engine


def load_cells(engine: Engine, path: Path, plain: list[bool], delimiter: str = ",", skip: int = 0) -> int:
    """Reads delimited text into the table `cells`, and gives its rows. Columns c0, c1 and so on are text, or numbers
    where they are `plain`. Nothing is sniffed: the sniffer can drop rows in silence."""
    columns = ", ".join(f"'c{index}': '{'DOUBLE' if is_plain else 'VARCHAR'}'" for index, is_plain in enumerate(plain))
    loading = f"""
        CREATE OR REPLACE TABLE cells AS FROM read_csv(
            ?, delim = ?, skip = ?, columns = {{{columns}}}, auto_detect = false, header = false, quote = '"',
            escape = '"', strict_mode = true, compression = 'none', buffer_size = 8000000
        )"""
    return int(engine.execute(loading, [str(path), delimiter, skip]).fetchall()[0][0])


def fetch_columns(engine: Engine, rows: int, expressions: dict[str, str], values: Any = None) -> dict[str, np.ndarray]:
    """Named expressions over the first rows of `cells`."""
    named, width = [f"{each} AS {name}" for name, each in expressions.items()], max(1, _CELLS_A_FETCH // max(1, rows))
    arrays: dict[str, Any] = {}
    for first in range(0, len(named), width):
        arrays |= engine.execute(f"SELECT {', '.join(named[first : first + width])} FROM cells", values).fetchnumpy()
    return {name: np.asarray(array)[:rows] for name, array in arrays.items()}
