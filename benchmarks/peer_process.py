"""Calls a function of `benchmarks.peers` in a new process, in the peers' own environment."""

import os
import pickle
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np
from threadpoolctl import threadpool_info

from benchmarks.report import ROOT, Options


def peers_python(options: Options) -> Path:
    return options.peers.absolute() / "bin/python"


def call_peer[Answer](options: Options, function: Callable[..., Answer], *arguments: Any) -> Answer:
    if not (python := peers_python(options)).exists():
        raise SystemExit(f"there is no {python}: `make bench` creates the peers' environment, or --peers names one")
    with TemporaryDirectory() as folder:
        (file := Path(folder, "call")).write_bytes(pickle.dumps(partial(function, *arguments)))
        # -E keeps kume's PYTHONPATH out. What a peer prints would break up the tables.
        command = [str(python), "-E", "-m", "benchmarks.peers", str(file)]
        subprocess.run(command, cwd=ROOT, env=_environment(), stdout=subprocess.DEVNULL, check=True)
        return cast(Answer, pickle.loads(file.read_bytes()))


def _environment() -> dict[str, str]:
    """faiss and mlpack bring an old OpenBLAS, which takes a new processor for a very old one. So they are told which
    instructions a current one chose."""
    chosen = [pool["architecture"] for pool in threadpool_info() if pool["internal_api"] == "openblas"]
    return os.environ | ({"OPENBLAS_CORETYPE": chosen[0]} if chosen else {})


@contextmanager
def npy_files(*arrays: np.ndarray) -> Iterator[list[Path]]:
    with TemporaryDirectory() as folder:
        files = [Path(folder, f"{index}.npy") for index in range(len(arrays))]
        for file, array in zip(files, arrays, strict=True):
            np.save(file, array)
        yield files
