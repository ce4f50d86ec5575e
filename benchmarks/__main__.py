"""Runs the benchmarks whose names contain any of the given words, or all of them, and prints Markdown tables."""

import argparse
import os
import sys
from pathlib import Path

from benchmarks import auto, comparisons, defaults, extremes, load, scaling, tables, through_http
from benchmarks.peers import races
from benchmarks.report import Options, print_tables

SECTIONS = [
    *races.SECTIONS,
    scaling.SECTION,
    defaults.SECTION,
    through_http.SECTION,
    extremes.SECTION,
    load.SECTION,
    tables.SECTION,
    comparisons.SECTION,
    comparisons.STUDY_SECTION,
    auto.QUALITY_SECTION,
    auto.SECTION,
]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("words", nargs="*", help=f"sections ({', '.join(each.name for each in SECTIONS)}) or rows")
    parser.add_argument("--data", type=Path, help="a folder of labelled sets, for the sections that score quality")
    options = Options(**vars(parser.parse_args()))
    os.environ.setdefault("OMP_NUM_THREADS", str(options.threads))
    return 0 if all([print_tables(section, options) for section in SECTIONS]) else 1  # noqa: C419 (run every one)


if __name__ == "__main__":
    sys.exit(main())
