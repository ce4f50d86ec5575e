"""Matrices as tools save them, and the rounding that they come with."""

import io
from itertools import batched, product

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from kume.algorithms.preparation.matrices import as_distances, require_euclidean
from kume.algorithms.specs.errors import InvalidInput
from kume.tables import reading
from tests.support.tables import features

POINTS = np.random.default_rng(0).normal(size=(60, 3))
EXACT = cdist(POINTS, POINTS)
SMALL = EXACT[:7, :7].round(4)
WHOLE = np.array([[0, 3, 7, 999], [3, 0, 4, 999], [7, 4, 0, 2], [999, 999, 2, 0]])
SHAPES = {
    "square": lambda row, column: True,
    "lower": np.greater_equal,
    "upper": np.less_equal,
    "below": np.greater,
    "above": np.less,
}
LETTERS = list("abcdefg")


def matrix_in(read, content, kind="distances", **options):
    found = read(content, kind, **options)
    again = read(content, kind, **found.read_as)
    np.testing.assert_equal((again.names, features(again)), (found.names, features(found)))
    return features(found)


def blanked(matrix, shape):
    return np.where(SHAPES[shape](*np.indices(matrix.shape)), matrix, np.nan)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("labels", [LETTERS, range(7)])
def test_a_grid_is_read_with_or_without_its_labels(read, shape, labels):
    frame = pd.DataFrame(blanked(SMALL, shape), labels, labels)
    dialects = {}, {"sep": ";", "decimal": ","}, {"sep": " ", "na_rep": "NA", "index_label": False}, {"sep": "\t"}
    for header, index, dialect in product([True, False], [True, False], dialects):
        text = frame.to_csv(header=header, index=index, **dialect)
        if shape == "below" and index and not header and labels != LETTERS:  # the labels could be distances
            with pytest.raises(InvalidInput, match="set row_names"):
                read(text, "distances")
            assert matrix_in(read, text, row_names=True) == SMALL.tolist(), text
        else:
            assert matrix_in(read, text) == SMALL.tolist(), text


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "names",
    [LETTERS, "1234567", [f"Strain {n}" for n in range(1, 8)], ["E. coli", "Salmonella", "B sub 168", *"defg"]],
)
def test_phylip_is_read_in_every_shape(read, shape, names):
    rows = [[f"{cell:.4f}" for cell in row if cell == cell] for row in blanked(SMALL, shape)]
    for width, gap in [(7, " "), (3, "  "), (7, "\t"), (7, "")]:
        lines = [
            f"{name:10}{gap}" + "\n  ".join(map((gap or " ").join, batched(row, width, strict=False)))
            for name, row in zip(names, rows, strict=True)
        ]
        text = "    7\n" + "\n".join(lines) + "\n"
        assert matrix_in(read, text) == SMALL.tolist(), text
        assert read(text, "distances").features == read(text, "distances")["column_1"] == list(names)


@pytest.mark.parametrize(
    "text",
    [
        "0,1,5\n1,0,4\n5,4,0",
        '"","V1","V2","V3"\n"1",0,1,5\n"2",1,0,4\n"3",5,4,0',
        "name,c,a,b\na,5,0,1\nb,4,1,0\nc,0,5,4",
        ",2,0,1\n0,5,0,1\n1,4,1,0\n2,0,5,4",
        "# a b c\n0 1 5\n1 0 4\n5 4 0",
        "0\n1 0\n5 4 0",
        "0 1 5\n0 4\n0",
        "1.0 5.0\n4.0",
        "3\n0 1 5\n1 0 4\n5 4 0",
        "3\n0\n1 0\n5 4 0",
        "  a b\nb 1\nc 5 4",
        "Distances\na,0\nb,1,0\nc,5,4,0",
        "Distances,,,\n\n,a,b,c\na,-,1,5\nb,1,-,4\nc,5,4,-",
        "a,b,c,group\n0,1,5,x\n1,0,4,x\n5,4,0,y",
        ",a,b,c\na,0,1,5\nb,1,0,4\nc,5,4,0\n\nSource: a road atlas",
    ],
)
def test_other_layouts(read, text):
    assert matrix_in(read, text) == [[0, 1, 5], [1, 0, 4], [5, 4, 0]]


def test_no_cell_is_taken_for_a_label_or_a_stand_in(read):
    for matrix in (WHOLE, np.abs(np.subtract.outer(range(12), range(12)))):
        for header in (True, False):
            assert matrix_in(read, pd.DataFrame(matrix).to_csv(index=False, header=header)) == matrix.tolist()


def test_two_square_readings_are_refused_until_an_option_chooses(read):
    with pytest.raises(InvalidInput, match=r"4 rows.*3 rows.*row_names"):
        read("1\n2 7\n3 8 9", "distances")
    assert matrix_in(read, "1\n2 7\n3 8 9", row_names=True) == [[0, 7, 8], [7, 0, 9], [8, 9, 0]]
    assert matrix_in(read, "1\n2 7\n3 8 9", row_names=False)[3] == [3, 8, 9, 0]
    with pytest.raises(InvalidInput, match="set header"):
        read(",1,5\n1,,4\n5,4,", "distances")


def test_similarities_need_their_diagonal(read):
    assert matrix_in(read, "3\n1,3\n2,0,3", "similarities") == [[3, 1, 2], [1, 3, 0], [2, 0, 3]]
    with pytest.raises(InvalidInput, match="no diagonal"):
        read("3\na\nb 0.5\nc 0.2 0.1", "similarities")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5,1.5\n2.5,3.5\n4.5,5.5", "must be square"),
        ("1\n0.5,1\n0.2,0.3,1", "diagonal"),
        ("a,0\nb,1,0\nc,,4,0", r"cell \(0, 2\).*missing"),
        ("0,1,5\n1,0,\n5,4,0", r"cell \(1, 2\).*missing"),
        ("0,1,5\n1,0,far\n5,4,0", "line 2.*'far'"),
        ("4\na\nb 0.1\nc 0.8 0.7", "line|square"),
        ("3\na 0\nb 1 0\nc 5 0", "line|square|cell"),
    ],
)
def test_a_broken_matrix_is_refused(read, text, message):
    with pytest.raises(InvalidInput, match=message):
        as_distances(np.array(features(read(text, "distances"))), "distances")


@pytest.mark.parametrize("labels", [LETTERS, list(range(7)), [5, 3, 9, 1, 2, 8, 7]])
@pytest.mark.parametrize("shape", ["square", "below"])
def test_typed_sources(read, labels, shape):
    frame = pd.DataFrame(blanked(SMALL, shape), labels, labels)
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in [[None, *labels], *frame.itertuples()]:
        book.active.append([None if cell != cell else cell for cell in row])
    book.save(saved)
    assert matrix_in(read, saved.getvalue()) == SMALL.tolist()
    shuffled = frame.iloc[:, ::-1]
    assert matrix_in(read, shuffled.rename(columns=str).to_parquet()) == SMALL.tolist()
    columns, dataset, _ = reading.read(shuffled, kind="distances")
    assert [each.values.tolist() for each, info in zip(columns, dataset.columns, strict=True) if info.feature] == (
        SMALL.tolist()
    )


@pytest.mark.parametrize("form", ["{!s}", "{:.18e}", "{:.10f}", "{:.8g}", "{:g}", "{:.6f}"])
@pytest.mark.parametrize("offset", [0, 10])
def test_single_precision_is_forgiven_in_any_spelling(form, offset):
    vectors = (np.random.default_rng(1).normal(size=(80, 384)) + offset).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = vectors @ vectors.T
    assert (cosines.diagonal() != 1).any()
    for kind, matrix in [("similarities", cosines), ("distances", 1 - cosines)]:
        written = np.array([[float(form.format(cell)) for cell in row] for row in matrix])
        np.testing.assert_allclose(as_distances(written, kind), cdist(vectors, vectors, "cosine"), atol=5e-6)


@pytest.mark.parametrize("decimals", [2, 3, 6])
def test_mirror_cells_may_differ_in_the_last_digit_alone(decimals):
    matrix, step = EXACT.round(decimals), 0.1**decimals
    matrix[1, 2] = round(matrix[1, 2] + step, decimals)
    distances = as_distances(matrix, "distances")
    assert (distances == EXACT.round(decimals)).all()
    require_euclidean(distances, "ward")
    with pytest.raises(InvalidInput, match="needs Euclidean"):
        require_euclidean(cdist(POINTS, POINTS, "cityblock").round(decimals), "ward")
    matrix[1, 2] = round(matrix[1, 2] + max(step, 1e-4), decimals)
    with pytest.raises(InvalidInput, match="symmetric"):
        as_distances(matrix, "distances")


@pytest.mark.parametrize(
    ("matrix", "step"), [(WHOLE, 1), (WHOLE * 10_000, 1), (SMALL.round(1), 0.1), (EXACT, 1e-6), (SMALL, 0.001)]
)
def test_true_faults_are_not_taken_for_rounding(matrix, step):
    for cell, sign, message in [((0, 1), 1, "symmetric"), ((1, 1), 1, "diagonal"), ((1, 1), -1, "negative")]:
        wrong = matrix.astype(float)
        wrong[cell] += sign * step
        with pytest.raises(InvalidInput, match=message):
            as_distances(wrong, "distances")
