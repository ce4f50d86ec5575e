"""The limits that Linux's control groups, version 1 or 2, put on this process. Each is infinite if there is none."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_THIS_PROCESS = Path("/proc/self")


def memory_limit(process: Path = _THIS_PROCESS) -> float:
    """In bytes."""
    return _tightest(process, "memory", ["memory.max"], ["memory.limit_in_bytes"])


def cpu_limit(process: Path = _THIS_PROCESS) -> float:
    """In cores."""
    return _tightest(process, "cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])


def _tightest(process: Path, controller: str, *files_by_version: list[str]) -> float:
    limits = (_limit(group, files) for group in _groups(process, controller) for files in files_by_version)
    return min(limits, default=math.inf)


def _limit(group: Path, files: list[str]) -> float:
    """The files hold an amount, and perhaps a period to divide it by. No limit is written `max` or −1."""
    with suppress(OSError, ValueError):
        amount, *period = (int(word) for name in files for word in (group / name).read_text().split())
        if amount > 0:
            return amount / math.prod(period)
    return math.inf


def _groups(process: Path, controller: str) -> Iterator[Path]:
    """The folders of the process's own group and of those above it, whose limits bind it too."""
    try:
        memberships, mounts = (
            (process / name).read_text(errors="surrogateescape").splitlines() for name in ("cgroup", "mountinfo")
        )
    except OSError:  # not Linux
        return
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if controllers and controller not in controllers.split(","):  # version 2 names none
            continue
        for mount in mounts:
            _, _, _, root, folder, *_, kind, _, options = mount.split(" ")
            if (kind == "cgroup" and controller in options.split(",")) if controllers else kind == "cgroup2":
                # A container may be shown only the part of the tree under `root`.
                own = PurePosixPath(path).relative_to(root, walk_up=True) if ".." not in root else PurePosixPath()
                yield from (Path(folder, group) for group in (own, *own.parents) if ".." not in group.parts)
