"""Turns a library's failure on a broken file into a refusal."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from kume.algorithms.specs.errors import InvalidInput

_OUR_OWN_FAULTS = errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.EACCES, errno.EIO


@contextmanager
def refusing_damage(what: str) -> Iterator[None]:
    """Catches everything, since parsers raise nearly any exception on bytes that they do not expect."""
    try:
        yield
    except Exception as error:
        if isinstance(error, InvalidInput) or getattr(error, "errno", None) in _OUR_OWN_FAULTS:
            raise
        raise damaged(what, str(error) or type(error).__name__) from None


def damaged(what: str, cause: str) -> InvalidInput:
    cause = "".join(filter(str.isprintable, " ".join(cause.split())[:160]))
    return InvalidInput(f"this is not a readable {what} ({cause}); save or download it again")
