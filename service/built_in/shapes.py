"""The `random` dataset: groups of different shapes in the plane."""

import numpy as np


def shapes_csv() -> str:
    # numpy promises that this older generator's stream never changes, so every installation has the same rows.
    random = np.random.RandomState(2005)

    def arc(count: int, radius: float, turns: float) -> np.ndarray:
        angles = 2 * np.pi * turns * (np.arange(count) + random.uniform(size=count)) / count
        return np.asarray(
            radius * np.column_stack([np.cos(angles), np.sin(angles)]) + random.normal(0, 0.12, (count, 2))
        )

    groups = {
        "ring": arc(100, 3, 1),
        "core": random.normal(0, 0.4, (40, 2)),
        "arch": np.array([8.5, 0.5]) + arc(60, 2.5, 0.5),
        "bar": random.uniform([5.5, -3], [11.5, -2.4], (60, 2)),
        "blob": random.normal([15, 0], [0.5, 0.8], (40, 2)),
    }
    lines = [f"{x:.3f},{y:.3f},{shape}\n" for shape, points in groups.items() for x, y in points]
    return "x,y,shape\n" + "".join(lines[index] for index in random.permutation(len(lines)))
