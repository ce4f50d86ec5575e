"""Which pictures fit which result."""

from collections.abc import Sequence
from typing import Any, Literal

from kume.algorithms.specs.errors import InvalidInput, listing

ImageFormat = Literal["png", "svg"]

_NEEDED_ARRAYS = {"graph": "edges", "dendrogram": "linkage", "contour": "support_points", "matrix": "column_order"}
COMPARISON_VIEWS = ("partitions", "tradeoff", "cost", "clusters", "robustness")


def job_views(summary: dict[str, Any]) -> list[str]:
    views = ["scatter", *(view for view, array in _NEEDED_ARRAYS.items() if array in summary["arrays"])]
    has_means = any(
        isinstance(value, float) for cluster in summary["clusters"][:1] for value in cluster["center"] or ()
    )
    return views + ["profiles"] * has_means


def check_view(view: str, fitting: Sequence[str]) -> None:
    if view not in fitting:
        raise InvalidInput(f"the views that fit here are: {listing(fitting)}", "view")
