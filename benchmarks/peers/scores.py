from typing import Any

import numpy as np


def slices(points: np.ndarray) -> Any:
    return (points[:, 0] // 2 % 20).astype(np.int32)


def scikit_silhouette(points: np.ndarray) -> Any:
    from sklearn.metrics import silhouette_score

    return silhouette_score(points, slices(points))
