import pytest

from kume.algorithms.specs.errors import InvalidInput
from kume.algorithms.specs.recipe import Recipe
from kume.algorithms.specs.table import ColumnInfo, Dataset
from kume.algorithms.specs.validation import resolve

COLUMNS = [ColumnInfo(name=f"x{place}", type="number", missing=0, feature=True) for place in range(50)]
VECTOR = [ColumnInfo(name="x", type="vector", missing=0, feature=True, dimensions=50)]


@pytest.mark.parametrize("columns", [COLUMNS, VECTOR], ids=["columns", "a vector"])
@pytest.mark.parametrize(
    ("rows", "choices"),
    [
        (500_000, {}),
        (200_000, {"preprocess": {"scale": "robust"}}),
        (200_000, {"preprocess": {"components": [1, 2]}}),
        (200_000, {"metric": "mahalanobis"}),
    ],
)
def test_a_light_algorithm_is_refused_if_the_tables_copies_would_not_fit(columns, rows, choices):
    recipe = Recipe(algorithm="kmeans", params={"k": 8}, **choices)
    with pytest.raises(InvalidInput, match="KUME_JOB_MEMORY_LIMIT") as refusal:
        resolve(recipe, Dataset("table", rows, columns, None), 500e6)
    assert "try kmeans" not in str(refusal.value)
    assert resolve(recipe, Dataset("table", rows, columns, None), 1500e6).features
    assert resolve(recipe, Dataset("table", rows // 10, columns, None), 500e6).features
