import csv
import io

import numpy as np

from kume.service.built_in import built_in_csv


def built_in(name):
    rows = list(csv.reader(io.StringIO(built_in_csv(name))))[1:]
    return np.array([row[:-1] for row in rows], float), [row[-1] for row in rows]


IRIS, SPECIES = built_in("iris")
CRABS, CRAB_CLASSES = built_in("crabs")
TUTORIAL = [[5, 6], [2, 3], [4, 1], [8, 5], [11, 9]]
FAMILIES = ["random", "tied", "duplicated", "collinear", "far"]


def groups(rows, features=2, count=3, seed=0, apart=12):
    """Round groups along the diagonal, and each row's group."""
    random = np.random.default_rng(seed)
    truth = random.permutation(np.arange(rows) % count)
    return random.normal(size=(rows, features)) + apart * truth[:, None], truth


def awkward(family, features, seed, rows=None):
    """Seeded points of one family. All but `random` are integers, on which the oracles are exact."""
    random = np.random.default_rng([seed, features, FAMILIES.index(family)])
    rows = rows or int(random.integers(70, 140))
    match family:
        case "random":
            return random.normal(size=(rows, features)) + 6 * random.integers(3, size=(rows, 1))
        case "tied":
            return random.integers(max(2, round(300 ** (1 / features))), size=(rows, features)).astype(float)
        case "duplicated":
            return random.integers(1000, size=(rows // 2, features))[random.integers(rows // 2, size=rows)].astype(
                float
            )
        case "collinear":
            return random.integers(400, size=(rows, 1)) * random.integers(1, 5, size=features).astype(float)
        case "far":
            return random.integers(60, size=(rows, features)) + 1.7e9


def npy_bytes(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()
