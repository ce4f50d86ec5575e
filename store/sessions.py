"""Browsers that have signed in. Each holds a random token, of which only the hash is stored.

A session points at its key's hash, so it ends when that key is rotated or revoked.
"""

import secrets

from sqlalchemy import bindparam, delete, insert, select

from kume.store import keys
from kume.store.database import Database, Now
from kume.store.models import api_keys, sessions

LIFETIME_SECONDS = 14 * 24 * 3600

_OWNER = (
    select(api_keys.c.owner)
    .join(sessions, sessions.c.key_hash == api_keys.c.hash)
    .where(sessions.c.hash == bindparam("hash"), sessions.c.expires_at > Now(), keys.IS_ACTIVE)
)


def begin(database: Database, key: str) -> str | None:
    """Gives the new session's token, or None if the key is not valid."""
    if keys.owner_of(database, key) is None:
        return None
    token = secrets.token_urlsafe(32)
    row = {"hash": keys.hash_of(token), "key_hash": keys.hash_of(key), "expires_at": Now() + LIFETIME_SECONDS}
    with database.write() as connection:
        connection.execute(delete(sessions).where(sessions.c.expires_at <= Now()))
        connection.execute(insert(sessions).values(row))
    return token


def end(database: Database, token: str) -> None:
    with database.write() as connection:
        connection.execute(delete(sessions).where(sessions.c.hash == keys.hash_of(token)))


def owner_of(database: Database, token: str) -> str | None:
    with database.read() as connection:
        owner: str | None = connection.scalar(_OWNER, {"hash": keys.hash_of(token)})
    return owner
