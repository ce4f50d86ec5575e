from pathlib import Path

from algorithms.specs.reference import reference

ROOT = Path(__file__).parents[1]


def test_the_reference_is_that_of_the_catalog():
    assert (ROOT / "docs/reference.md").read_text() == reference()
