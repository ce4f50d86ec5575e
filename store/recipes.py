"""Stored recipes. Jobs with the same lists, such as a label for each row, keep them in one bundle that each holds."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import pydantic_core
from sqlalchemy import Connection, Row

from kume.store import bundles
from kume.store.database import Database

type Fields = dict[str, Any]

_BUNDLE, _FILE = "lists_bundle_id", "lists.json"


@contextmanager
def sharing(database: Database, lists: Fields, jobs: int) -> Iterator[tuple[Connection, Fields]]:
    """Gives a transaction in which to add so many jobs, and what their recipes must have in place of the lists."""
    if not lists:
        with database.write() as connection:
            yield connection, {}
        return
    with bundles.writing(database, {_FILE: [pydantic_core.to_json(lists, inf_nan_mode="null")]}) as (connection, held):
        bundles.hold(connection, [held], jobs - 1)
        yield connection, {_BUNDLE: held}


def whole(connection: Connection, jobs: Iterable[Row[*tuple[Any, ...]]]) -> list[Fields]:
    """Each job's recipe. Shared lists are read once, and stay shared."""

    @cache
    def lists_in(bundle_id: str | None) -> Fields:
        return pydantic_core.from_json(bundles.read_in(connection, bundle_id, [_FILE])[_FILE]) if bundle_id else {}

    def recipe(job: Row[*tuple[Any, ...]]) -> Fields:
        own = {**job.recipe, "algorithm": job.algorithm, "params": job.params}
        lists = lists_in(own.pop(_BUNDLE, None))
        return own | lists

    return [recipe(job) for job in jobs]


def bundles_held_by(recipes: Iterable[Fields]) -> list[str]:
    return [recipe[_BUNDLE] for recipe in recipes if _BUNDLE in recipe]
