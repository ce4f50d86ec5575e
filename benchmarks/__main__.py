"""Runs the benchmarks whose names contain any of the given words, or all of them, and prints Markdown tables."""

import argparse
import os
import sys
from pathlib import Path

from benchmarks import auto, comparisons, defaults, estimates, extremes, in_python, load, scaling, tables, through_http
from benchmarks.measuring import thread_pools
from benchmarks.peer_process import call_peer, peers_python
from benchmarks.peers.calls import loaded_thread_pools
from benchmarks.races import running
from benchmarks.report import Options, print_tables

SECTIONS = [
    *running.SECTIONS,
    in_python.SECTION,
    scaling.SECTION,
    defaults.SECTION,
    through_http.SECTION,
    extremes.SECTION,
    estimates.SECTION,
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
    parser.add_argument("--peers", type=Path, default=Options.peers, help="the peers' virtual environment")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows of the races and of `python`")
    parser.add_argument("--kume-only", action="store_true", help="runs kume's side of the races, and nothing else")
    options = Options(**vars(parser.parse_intermixed_args()))
    os.environ.setdefault("OMP_NUM_THREADS", str(options.threads))
    print(f"- kume: {thread_pools()}", flush=True)
    if not options.kume_only and peers_python(options).exists():
        print(f"- Peers: {call_peer(options, loaded_thread_pools)}", flush=True)
    sections = running.KUME_ONLY_SECTIONS if options.kume_only else SECTIONS
    return 0 if all([print_tables(section, options) for section in sections]) else 1  # noqa: C419 (run every one)


if __name__ == "__main__":
    sys.exit(main())
