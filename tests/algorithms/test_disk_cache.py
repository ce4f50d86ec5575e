import os
import subprocess
import sys

from kume.algorithms.compute.constants import constants_hash
from kume.algorithms.neighbors import nearest_center

# Each kernel reaches the environment's number in another way, while the source stays the same.
KERNELS = """
import numpy as np, widths
from kume.algorithms.compute.kernel import inlined, kernel

WIDTH = widths.WIDTH
TABLE = (np.array([WIDTH]), 0)

def closing_over(width):
    return inlined(lambda: width)

enclosed = closing_over(WIDTH)
with_default = inlined(lambda width=WIDTH: width)
kernels = [
    kernel(lambda: WIDTH),
    kernel(lambda: widths.WIDTH),
    kernel(lambda: TABLE[0][0]),
    kernel(lambda: enclosed()),
    kernel(lambda: with_default()),
]
print({each() for each in kernels}, sum(len(each.stats.cache_hits) for each in kernels))
"""


def run_kernels(folder, width, cache):
    """Gives their answers and how many came from the cache; and the warnings."""
    (folder / "widths.py").write_text("import os\nWIDTH = int(os.environ['WIDTH'])")
    (folder / "kernels.py").write_text(KERNELS)
    env = os.environ | {"WIDTH": str(width), "KUME_CACHE_DIR": str(cache)}
    run = subprocess.run([sys.executable, folder / "kernels.py"], env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout.strip(), run.stderr


def test_cached_code_serves_only_the_constants_that_it_was_compiled_with(tmp_path):
    cache = tmp_path / "cache"
    assert run_kernels(tmp_path, 16, cache) == ("{16} 0", "")
    assert run_kernels(tmp_path, 32, cache) == ("{32} 0", "")
    (folder,) = cache.iterdir()
    (folder / "lock").unlink(missing_ok=True)
    (folder / "lock").mkdir()  # as in a read-only cache, not even root can take the lock
    assert run_kernels(tmp_path, 16, cache) == ("{16} 5", "")


def test_kernels_run_without_a_cache_and_say_so_once(tmp_path):
    (tmp_path / "file").touch()
    answers, warnings = run_kernels(tmp_path, 16, tmp_path / "file/cache")
    assert answers == "{16} 0" and warnings.count("KUME_CACHE_DIR") == 1


def test_the_processors_tile_is_in_the_key(monkeypatch):
    functions = [each.py_func for each in vars(nearest_center).values() if hasattr(each, "py_func")]
    tiled = [function for function in functions if "TILE" in function.__code__.co_names]
    before = set(map(constants_hash, tiled))
    monkeypatch.setattr(nearest_center, "TILE", nearest_center.TILE * 2)
    assert before and before.isdisjoint(map(constants_hash, tiled))
