"""Remembers the answer to a request that carried an Idempotency-Key, for as long as what it created exists."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, insert, select
from sqlalchemy.exc import IntegrityError

from kume.store.database import Database, owner_of
from kume.store.models import idempotency_keys as keys
from kume.store.problem import Problem

Answer = dict[str, Any]


class Key(NamedTuple):
    text: str
    request_hash: str


def once(database: Database, key: Key | None, create: Callable[[], Answer]) -> Answer:
    """Gives the first answer under this key. `create` must `remember` its own in the transaction that makes it true."""
    if key is None:
        return create()
    try:
        return _recall(database, key) or create()
    except IntegrityError:  # the same request arrived twice at once
        if answer := _recall(database, key):
            return answer
        raise


def remember(connection: Connection, key: Key | None, answer: Answer) -> Answer:
    if key is not None:
        row = {"key": key.text, "request_hash": key.request_hash, "resource_id": answer["id"], "answer": answer}
        connection.execute(insert(keys), row | {"owner": owner_of(connection)})
    return answer


def forget(connection: Connection, resource_ids: Any) -> None:
    connection.execute(delete(keys).where(keys.c.resource_id.in_(resource_ids)))


def _recall(database: Database, key: Key) -> Answer | None:
    with database.read() as connection:
        row = connection.execute(
            select(keys).where(keys.c.owner == owner_of(connection), keys.c.key == key.text)
        ).first()
    if row and row.request_hash != key.request_hash:
        raise Problem(422, "this Idempotency-Key was used for a different request; send a new key")
    return row.answer if row else None
