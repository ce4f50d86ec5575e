from kume.algorithms.specs.result import Documented


class Health(Documented):
    status: str
    workers: int | None
    """Those heard from within a lease."""
