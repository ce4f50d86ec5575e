"""API keys. Only their hashes are stored: they are long and random, so a fast hash is enough.

A revoked key keeps its row, so revoking the last one does not open the service.
"""

import hashlib
import secrets
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, insert, select, update

from kume.store.database import Database, Now
from kume.store.models import NO_KEY, api_keys, new_id
from kume.store.problem import Problem

IS_ACTIVE = api_keys.c.revoked_at.is_(None)
_OWNER = select(api_keys.c.owner).where(api_keys.c.hash == bindparam("hash"), IS_ACTIVE)
_ANY = select(api_keys.c.owner).limit(1)


def create(database: Database, name: str) -> str:
    """The first key takes over everything stored before it."""
    key = _new_key()
    with database.write() as connection:
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("LOCK TABLE api_keys IN EXCLUSIVE MODE")
        if connection.execute(_ANY.where(api_keys.c.name == name, IS_ACTIVE)).first():
            raise Problem(409, f"there is already a key named {name!r}; rotate or revoke it")
        owner = new_id() if connection.execute(_ANY).first() else NO_KEY
        connection.execute(insert(api_keys).values(owner=owner, name=name, hash=hash_of(key), created_at=Now()))
    return key


def rotate(database: Database, name: str) -> str:
    """A new secret for the same data."""
    key = _new_key()
    with database.write() as connection:
        _change(connection, name, hash=hash_of(key))
    return key


def revoke(database: Database, name: str) -> None:
    with database.write() as connection:
        _change(connection, name, revoked_at=Now())


def all_keys(database: Database) -> Sequence[Row[Any]]:
    with database.read() as connection:
        return connection.execute(select(api_keys).order_by(api_keys.c.created_at)).all()


def any_exist(database: Database) -> bool:
    with database.read() as connection:
        return connection.execute(_ANY).first() is not None


def owner_of(database: Database, key: str) -> str | None:
    with database.read() as connection:
        owner: str | None = connection.scalar(_OWNER, {"hash": hash_of(key)})
    return owner


def _change(connection: Connection, name: str, **values: Any) -> None:
    if not connection.execute(update(api_keys).where(api_keys.c.name == name, IS_ACTIVE).values(**values)).rowcount:
        raise Problem(404, f"there is no active key named {name!r}")


def _new_key() -> str:
    return f"kume_{secrets.token_urlsafe(32)}"


def hash_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
