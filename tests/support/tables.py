"""Reads a file's contents in this process, as an upload would."""

from typing import NamedTuple

import numpy as np

from kume.tables import reading
from kume.tables.options import ReadOptions


class Read(NamedTuple):
    names: list
    columns: list
    infos: list
    read_as: dict
    warnings: list

    def __getitem__(self, name):
        """A column's cells: numbers, or text with None for what is missing."""
        column = self.columns[self.names.index(name)]
        if column.levels is None:
            return column.values.tolist()
        return [column.levels[code] if code >= 0 else None for code in column.values]

    @property
    def features(self):
        return [info.name for info in self.infos if info.feature]


def read_contents(folder, content, kind="table", **options):
    (folder / "upload").write_bytes(content.encode() if isinstance(content, str) else content)
    columns, dataset, read_as = reading.read(folder / "upload", ReadOptions.parse(options), kind)
    return Read([info.name for info in dataset.columns], columns, dataset.columns, read_as, list(dataset.warnings))


def features(read):
    return np.column_stack([read[name] for name in read.features]).tolist()
