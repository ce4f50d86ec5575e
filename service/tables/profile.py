"""Says what each column is, and whether jobs use it by default."""

from algorithms.specs.recipe import Kind
from algorithms.specs.table import ColumnInfo
from service.tables.reading import Reading


def describe_columns(reading: Reading, _: Kind) -> list[ColumnInfo]:
    infos = []
    for name, column in zip(reading.names, reading.columns, strict=True):
        feature = column.levels is None or reading.all_features
        infos.append(
            ColumnInfo(
                name=name,
                type="number" if column.levels is None else "category",
                missing=int(column.missing().sum()),
                feature=feature,
                reason=None if feature else "not a number",
            )
        )
    return infos
