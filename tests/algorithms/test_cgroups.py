import math

import pytest

from kume.algorithms import cgroups

V1 = "36 27 0:32 {root} {folder}/memory rw - cgroup cgroup rw,memory\n" + (
    "37 27 0:33 {root} {folder}/cpu rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
)
V2 = "25 1 8:1 / / rw - ext4  rw\n36 27 0:32 {root} {folder} rw shared:9 - cgroup2 cgroup2 rw\n"
IN_V1 = "5:pids:/other\n4:memory:/a/b\n3:cpu,cpuacct:/a/b\n0::/\n"
NO_LIMIT_IN_V1 = 9223372036854771712

LAYOUTS = {
    "v2, in a container": (V2, "/", "0::/", {"memory.max": 500, "cpu.max": "150000 100000"}),
    "v2, limited by the groups above": (
        V2,
        "/",
        "0::/a/b/c",
        {"a/memory.max": 500, "a/b/memory.max": 900, "a/b/c/memory.max": "max", "other/memory.max": 1}
        | {"a/b/cpu.max": "150000 100000", "a/b/c/cpu.max": "max 100000"},
    ),
    "v1, on a host": (
        V1,
        "/",
        IN_V1,
        {"memory/memory.limit_in_bytes": NO_LIMIT_IN_V1, "memory/a/b/memory.limit_in_bytes": 500}
        | {"memory/other/memory.limit_in_bytes": 1, "cpu/a/cpu.cfs_quota_us": 150, "cpu/a/cpu.cfs_period_us": 100}
        | {"cpu/a/b/cpu.cfs_quota_us": -1, "cpu/a/b/cpu.cfs_period_us": 100},
    ),
    "v1, in a container": (
        V1,
        "/a/b",
        IN_V1,
        {"memory/memory.limit_in_bytes": 500, "cpu/cpu.cfs_quota_us": 150, "cpu/cpu.cfs_period_us": 100},
    ),
}


@pytest.mark.parametrize(("mounts", "root", "memberships", "files"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_tightest_limit_is_found(tmp_path, mounts, root, memberships, files):
    (tmp_path / "mountinfo").write_text(mounts.format(root=root, folder=tmp_path / "groups"))
    (tmp_path / "cgroup").write_text(memberships)
    assert cgroups.memory_limit(tmp_path) == cgroups.cpu_limit(tmp_path) == math.inf
    for name, content in files.items():
        (file := tmp_path / "groups" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{content}\n")
    assert (cgroups.memory_limit(tmp_path), cgroups.cpu_limit(tmp_path)) == (500, 1.5)


def test_there_is_no_limit_outside_linux(tmp_path):
    assert cgroups.memory_limit(tmp_path) == math.inf
