"""Writes the catalog as Markdown: `make docs`."""

import json
from collections.abc import Iterator
from typing import Any

from kume.algorithms.specs.algorithm import ANY_METRIC, Algorithm
from kume.algorithms.specs.catalog import CATALOG

_INTRODUCTION = """# Algorithm reference

Generated from the catalog, which `GET /algorithms` serves too. [Choosing an algorithm](algorithms.md) explains them.
n is the number of rows, d of features and k of clusters. "Unchanged by" holds under default parameters.
"""


def reference() -> str:
    lines = [
        _INTRODUCTION,
        "| Algorithm | Family | Cost | Metrics | Matrices | Weights | Unchanged by |",
        "|---|---|---|---|---|---|---|",
    ]
    entries = sorted(CATALOG.values(), key=lambda entry: entry.family)
    for entry in entries:
        metrics = "any" if entry.metrics == ANY_METRIC else ", ".join(entry.metrics)
        matrices = "if Euclidean" if entry.needs_euclidean_matrix else "yes" if entry.takes_matrices else "no"
        unchanged = ", ".join(entry.invariances).replace("_", " ")
        link, weights = f"[`{entry.name}`](#{entry.name})", "yes" if entry.takes_weights else "no"
        cells = link, entry.family, entry.complexity, metrics, matrices, weights, unchanged
        lines.append(f"| {' | '.join(cells)} |")
    for entry in entries:
        lines += _section(entry)
    return "\n".join(lines) + "\n"


def _section(entry: Algorithm) -> Iterator[str]:
    yield f"\n## {entry.name}\n\n{entry.rule} Source: {entry.source}.\n"
    twin = next(other for other in CATALOG.values() if other.params is entry.params)
    if twin is not entry:
        yield f"Parameters: as for [`{twin.name}`](#{twin.name})."
        return
    yield "| Parameter | Default | Meaning |\n|---|---|---|"
    for name, schema in entry.params.model_json_schema()["properties"].items():
        default = f"`{json.dumps(schema['default'])}`" if "default" in schema else "required"
        yield f"| `{name}` | {default} | {' '.join(schema['description'].split())}{_choices(schema)} |"


def _choices(schema: dict[str, Any]) -> str:
    named = [choice for part in (schema, *schema.get("anyOf", ())) for choice in part.get("enum", ())]
    return f" Choices: {', '.join(f'`{choice}`' for choice in named)}." if named else ""


if __name__ == "__main__":
    print(reference(), end="")
