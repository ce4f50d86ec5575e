"""Child processes that never outlive their parent."""

import multiprocessing
import os
import pkgutil
import threading
from multiprocessing.process import BaseProcess
from typing import Any

context = multiprocessing.get_context("spawn")


def start_child(target: str, orphan_signal: int, *arguments: Any) -> BaseProcess:
    """`target` is `module:function`, so that only the child imports it."""
    child = context.Process(target=_enter, args=(target, orphan_signal, *arguments))
    child.start()
    return child


def _enter(target: str, orphan_signal: int, *arguments: Any) -> None:
    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), orphan_signal)

    os.setpgrp()  # Ctrl-C reaches the parent alone, which then stops its children in order
    threading.Thread(target=follow_parent, daemon=True).start()
    pkgutil.resolve_name(target)(*arguments)
