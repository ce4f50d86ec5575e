"""The memory that a job's process needs: the algorithm's own estimate, and all that every job holds around it."""

from kume.algorithms.specs.algorithm import Shape
from kume.algorithms.specs.catalog import CATALOG
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.table import Dataset

_RUNNER_BYTES = 280e6  # Python, the libraries, the compiled kernels and the samples that the scores take
_RESULT_BYTES_A_ROW = 60  # labels, row numbers and the scores' working arrays
_TRANSFORMING_METRICS = ("mahalanobis", "cosine", "haversine", "gower")


def memory_needed(recipe: Recipe, dataset: Dataset) -> float:
    """In bytes, for a recipe whose features are under their stored names."""
    algorithm, features = CATALOG[recipe.algorithm], set(recipe.features or [])
    width = sum(column.dimensions or 1 for column in dataset.columns if column.name in features)
    prepared = Shape(dataset.rows, len(recipe.preprocess.components or ()) or width)
    own = algorithm.estimate(prepared, algorithm.params.model_validate(recipe.params)).memory_bytes
    return _RUNNER_BYTES + dataset.rows * (8 * width * _copies(recipe, dataset) + _RESULT_BYTES_A_ROW) + own


def _copies(recipe: Recipe, dataset: Dataset) -> int:
    """How many times over the features are held at once."""
    steps, features = recipe.preprocess, set(recipe.features or [])
    copies = 2  # the columns as they are read, and laid side by side
    if recipe.weights is not None or any(column.missing for column in dataset.columns if column.name in features):
        copies += 1  # the rows that are kept, or filled
    has_steps = steps.log or steps.snr_db is not None or steps.scale != "none" or steps.components
    if has_steps or recipe.kind != "table" or recipe.metric in _TRANSFORMING_METRICS:
        copies += 2  # a step's input and its output
    if steps.components or recipe.metric == "mahalanobis":
        copies += 2  # a projection takes the distinct rows, and centres them
    return copies
