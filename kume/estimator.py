"""kume as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np

from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.result import DROPPED
from kume.local import cluster

try:
    from sklearn.base import BaseEstimator, ClusterMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("kume.Clusterer needs scikit-learn: pip install scikit-learn") from error

_PARAMETERS = {name for entry in CATALOG.values() for name in entry.params.model_fields}
_KEYWORDS = {"reading", "threads", *Recipe.model_fields, *_PARAMETERS} - {"algorithm"}


class Clusterer(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Any of kume's algorithms, with the keywords of `kume.cluster` as its parameters.

    Once fitted it has `labels_`, `n_clusters_` and the whole `result_`. Noise is −1, and a row that was left out for a
    missing value is −2.

    >>> Clusterer("kmeans", k=2).fit_predict([[5, 6], [2, 3], [4, 1], [8, 5], [11, 9]])
    array([0, 0, 0, 1, 1], dtype=int32)
    """

    def __init__(self, algorithm: str = "auto", **keywords: Any) -> None:
        self.algorithm = algorithm
        self._keywords = keywords

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_keywords", ()):
            return self._keywords[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _KEYWORDS:
            self._keywords[name] = value
        else:
            super().__setattr__(name, value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"algorithm": self.algorithm, **self._keywords}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - _KEYWORDS - self.get_params().keys():
            raise InvalidInput(f"Invalid parameter {min(unknown)!r}: no algorithm or job takes it", min(unknown))
        self.algorithm = params.pop("algorithm", self.algorithm)
        self._keywords = self._keywords | params
        return self

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """`y` is ignored, as in any clusterer."""
        X, keywords = self._checked(X, reset=True), self.get_params()
        if sample_weight is not None:
            keywords["weights"] = np.asarray(sample_weight)
        self.result_ = cluster(X, **keywords)
        self.labels_, self.n_clusters_ = self.result_.labels, self.result_.n_clusters
        if sample_weight is not None and not keywords["weights"].all():  # such rows shape nothing, but get a label
            self.labels_ = np.where(self.labels_ == DROPPED, self.result_.predict(X).labels, self.labels_)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.result_.predict(self._checked(X, reset=False), reading=self._keywords.get("reading")).labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.pairwise = self._keywords.get("kind", "table") != "table"
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        """A table stays as it is, since its columns may hold categories and text."""
        is_table = hasattr(X, "__arrow_c_stream__")
        return validate_data(self, X, reset=reset, skip_check_array=is_table, ensure_all_finite="allow-nan")
