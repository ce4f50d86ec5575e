"""The quick ways through a file give what the thorough ones do."""

import json
import random

import numpy as np
import pytest

from kume.algorithms.specs.errors import InvalidInput, TooLarge
from kume.tables import columns
from kume.tables.limits import check_json_depth

USUAL = [["7", "-12", "0", "305"], ["1.5", "2", "-0.25", "3.5e-3"], ["1,5", "2", "-0,25"], ["1,234", "5,678", "12"]]
ODD = ["", "NA", "n/a", "-200", "007", "1.234", "1,234", "1e999", "inf", " 4", "+4", "5%", "x", "12345678901234567"]
OPTIONS = [{}, {}, {"decimal": ","}, {"decimal": "."}, {"missing_values": ["-200"]}, {"types": ["a:category"]}]


def outcome(read, content, options):
    try:
        reading = read(content, **options)
    except InvalidInput as error:
        return str(error)
    return str([reading[name] for name in reading.names]), reading.read_as, reading.warnings


@pytest.mark.parametrize("seed", range(150))
def test_plain_numbers_are_read_as_the_census_reads_them(seed, read, monkeypatch):
    draw = random.Random(seed)
    cells = [draw.choices(draw.choice(USUAL), k=230) for _ in range(3)]
    for _ in range(draw.randrange(4)):
        draw.choice(cells)[draw.choice([5, 220])] = draw.choice(ODD)
    content, options = "\n".join(["a;b;c", *map(";".join, zip(*cells, strict=True))]), draw.choice(OPTIONS)
    quickly = outcome(read, content, options)
    monkeypatch.setattr(columns, "plain_numbers", lambda *_: None)
    assert quickly == outcome(read, content, options)


def test_a_large_file_of_whole_numbers_and_gaps_needs_no_census(read, monkeypatch):
    monkeypatch.setattr(columns, "holds_numbers", None)
    reading = read("a;b\n" + "3;NA\n-40;2,5\n" * 3000 + "\n\n")
    np.testing.assert_array_equal(np.transpose([reading["a"], reading["b"]]), [[3, np.nan], [-40, 2.5]] * 3000)


@pytest.mark.parametrize("text", ["[" * 50, '"' + "[" * 50, "\\", '\\"' + "{" * 50, "]" * 50])
def test_only_brackets_outside_strings_count_as_depth(text):
    def nested(depth):
        return f"[{json.dumps(text)}, {'[' * (depth - 1)}{']' * depth}".encode()

    check_json_depth(nested(32))
    with pytest.raises(TooLarge, match="33 deep"):
        check_json_depth(nested(33))
