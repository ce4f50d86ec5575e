"""The usual ways of choosing a clustering. Only those that say so look at the true number of clusters."""

from typing import Any

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture

_COUNTS = [*range(2, 13), 15, 20, 25, 30, 35, 40, 50]


def kmeans_by_silhouette(points: np.ndarray, true_k: int) -> Any:
    fits = (KMeans(k, random_state=0).fit_predict(points) for k in _COUNTS)
    return max(fits, key=lambda labels: silhouette_score(points, labels, sample_size=1000, random_state=0))


def mixture_by_bic(points: np.ndarray, true_k: int) -> Any:
    fits = (GaussianMixture(k, random_state=0).fit(points) for k in _COUNTS)
    return min(fits, key=lambda model: model.bic(points)).predict(points)


def hdbscan(points: np.ndarray, true_k: int) -> Any:
    return HDBSCAN().fit_predict(points)


def plscan(points: np.ndarray, true_k: int) -> Any:
    from fast_plscan import PLSCAN

    return PLSCAN().fit_predict(points)


def genie_told_k(points: np.ndarray, true_k: int) -> Any:
    from genieclust import Genie

    return Genie(true_k).fit_predict(points)


def lumbermark_told_k(points: np.ndarray, true_k: int) -> Any:
    from lumbermark import Lumbermark

    return Lumbermark(true_k).fit_predict(points)
