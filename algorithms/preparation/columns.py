"""Takes each feature's column as the job uses it: numbers, a vector, points in time, or a category's codes."""

import numpy as np

from kume.algorithms.preparation.steps import Preparation
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.errors import InvalidInput, counted, listing
from kume.algorithms.specs.recipe import MATCHING_METRICS, Recipe
from kume.algorithms.specs.table import Column, Table, dimension_names, one_by_one

_MOST_LEVELS = 2000


def columns_to_fit(table: Table, recipe: Recipe) -> tuple[list[Column], Preparation]:
    """With what is learned from the columns as they stand."""
    features, as_items = recipe.features or [], CATALOG[recipe.algorithm].reads_items
    dimensions = {name: table[name].width() for name in features if table[name].values.ndim == 2}
    names = dimension_names(features, dimensions)
    if dimensions and (taken := set(features) & set(dimension_names(dimensions, dimensions))):
        raise InvalidInput(f"{listing(sorted(taken))} names both a column and a vector's dimension", "features")
    dates = []
    if as_items:
        columns = one_by_one([table[name] for name in features])
        named = {name: column.as_categories() for name, column in zip(names, columns, strict=True)}
    else:
        dates = [name for name in features if table[name].times is not None and recipe.metric not in MATCHING_METRICS]
        named = {name: _days(table[name], name) if name in dates else table[name] for name in features}
    levels = {name: column.levels for name, column in named.items() if column.levels is not None}
    wide = [name for name, own in levels.items() if len(own) > _MOST_LEVELS]
    if wide and recipe.metric not in MATCHING_METRICS:
        raise InvalidInput(
            f"{listing(wide)}: more than {_MOST_LEVELS:,} different values are too many for a category; "
            "leave it out, or use the hamming metric",
            "features",
        )
    logged = dimension_names(recipe.preprocess.log, dimensions)
    stand_ins = {name: list(table[name].stand_ins) for name in features if table[name].stand_ins}
    return list(named.values()), Preparation(
        features=features,
        dimensions=dimensions,
        dates=dates,
        stand_ins=stand_ins,
        levels=levels,
        metric=recipe.metric,
        logged=logged,
    )


def columns_to_predict(table: Table, names: list[str], learned: Preparation) -> list[Column]:
    """`names` are the table's own for the fitted features, or for their dimensions."""
    columns, features = [table[name] for name in names], learned.features
    if len(names) == len(features):
        columns = [_of_fitted_width(*each, learned) for each in zip(columns, names, features, strict=True)]
    elif (found := sum(map(Column.width, columns))) != len(learned.names):
        instead = f", or {counted(len(learned.names), 'column')} of numbers in its place" if learned.dimensions else ""
        raise InvalidInput(
            f"there is no column {features[0]!r}{instead}; the rows have {found:,}: {listing(names)}", "data"
        )
    if len(names) < len(features) and not (learned.levels or learned.dates or learned.stand_ins):
        return columns  # one vector, for columns of numbers
    if len(names) != len(features) or not learned.levels.keys() <= set(features):  # match them dimension by dimension
        names = [name for name, column in zip(names, columns, strict=True) for _ in range(column.width())]
        columns, features = one_by_one(columns), learned.names
    return [_as_fitted(*each, learned) for each in zip(columns, names, features, strict=True)]


def _of_fitted_width(column: Column, name: str, feature: str, learned: Preparation) -> Column:
    if column.width() == (width := learned.dimensions.get(feature, 1)):
        return column
    if column.missing().all():  # so the reader could not tell its type
        return Column(np.full((len(column.values), width), np.nan))
    held = "holds no vectors" if column.values.ndim == 1 else f"has {counted(column.width(), 'dimension')}"
    raise InvalidInput(f"column {name!r} {held}, but the job's {feature!r} has {counted(width, 'dimension')}", "data")


def _as_fitted(column: Column, name: str, feature: str, learned: Preparation) -> Column:
    column = column.without(learned.stand_ins.get(feature, ())) if column.levels is None else column
    if (levels := learned.levels.get(feature)) is not None:
        return _recoded(one_by_one([column])[0].as_categories(), levels)
    is_date = feature in learned.dates
    if is_date and column.times is not None:
        return _days(column, name)
    if not is_date and column.levels is None:
        return column
    if column.missing().all():
        return Column(np.full(len(column.values), np.nan))
    wanted = f"dates, as it did in the fitted job; upload it with types={name}:datetime"
    raise InvalidInput(
        f"column {name!r} must hold {wanted if is_date else 'numbers, as it did in the fitted job'}", "data"
    )


def _recoded(column: Column, levels: list[str]) -> Column:
    """With the fitted rows' codes. A value that those never had matches none of theirs.

    A few rows cannot show whether `NA` is a value or a missing one, so the fitted rows decide.
    """
    codes = {"NA": -1} | {level: code for code, level in enumerate(levels)}
    of_levels = [codes.get(level, len(levels)) for level in column.levels or []]
    of_marks = [codes.get(mark, -1) if mark else -1 for mark in [*column.marks, ""]]
    recoded = np.array(of_levels + of_marks[::-1], np.int32)  # negative codes count from the end
    return Column(recoded[np.maximum(column.values, -len(of_marks))], levels)


def _days(column: Column, name: str) -> Column:
    days = column.as_days()
    if (unknown := days.missing() & ~column.missing()).any():
        example = (column.levels or [])[column.values[unknown.argmax()]]
        raise InvalidInput(
            f"column {name!r} has dates such as {example!r}, whose day or month may come first; "
            "read the table with the option day_first set to true or false",
            "features",
        )
    return days
