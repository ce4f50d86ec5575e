"""Results as short tables for a terminal."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

_MOST_CLUSTERS = 15


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {_safe(warning)}", file=sys.stderr)


def print_result(result: dict[str, Any]) -> None:
    cost = result["cost"]
    print("{algorithm}: {n_clusters:,} clusters, {n_noise:,} noise rows, {n_dropped:,} left out".format(**result))
    if reason := result["model"].get("reason"):
        print(reason)
    largest = sorted(result["clusters"], key=lambda cluster: -cluster["size"])[:_MOST_CLUSTERS]
    _print_table(["cluster", "rows", "rule"], [[each["label"], each["size"], each["rule"] or ""] for each in largest])
    scores = {name: result["scores"][name] for name in ("silhouette", "dbcv", "adjusted_rand")}
    print(", ".join(f"{name} {value:.3f}" for name, value in scores.items() if value is not None))
    print(f"{_flops(cost)} flops, {cost['wall_seconds']:.3g} s, {cost['peak_memory_bytes'] / 1e6:.3g} MB")


def print_comparison(result: dict[str, Any]) -> None:
    score = (
        "adjusted_rand"
        if all(best["scores"]["adjusted_rand"] is not None for best in result["summary"])
        else "plausibility"
    )
    rows = [
        [
            best["algorithm"],
            best["n_clusters"],
            f"{best['scores'][score] or 0:.3f}",
            _flops(best["cost"]),
            f"{best['cost']['wall_seconds']:.2g}",
            " ".join(f"{level['mean']:.2f}" for level in best["robustness"]),
        ]
        for best in sorted(result["summary"], key=lambda best: -(best["scores"][score] or 0))
    ]
    _print_table(["algorithm", "clusters", score, "flops", "seconds", "robustness"], rows)
    print(*(each["reason"] for each in result["recommendations"]))
    print_warnings(
        dict.fromkeys(f"{run['algorithm']}: {run['error']['detail']}" for run in result["runs"] if run["error"])
    )


def _flops(cost: dict[str, Any]) -> str:
    return f"{'' if cost['flops_exact'] else '~'}{cost['flops']:,}"


def _print_table(headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    lines = [[_safe(str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print("", *("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines), "", sep="\n")


def _safe(text: str) -> str:
    """A column's name must not send the terminal commands."""
    return "".join(character if character.isprintable() else "?" for character in text)
