"""Datasets that every installation has. `README.md` here credits their sources."""

from pathlib import Path

from kume.service.built_in.shapes import shapes_csv

TRUTH_COLUMNS = {"random": "shape", "crabs": "class", "iris": "species"}


def built_in_csv(name: str) -> str:
    return shapes_csv() if name == "random" else Path(__file__).with_name(f"{name}.csv").read_text()
