"""Gathers the rows of a PHYLIP matrix: a count, then each row's name and values, over as many lines as they take."""

import re
from collections.abc import Iterator

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?|nan?|inf", re.IGNORECASE)
_STRICT_NAME = 10  # characters, which may be spaces, and need no space after them


def phylip_rows(count: int, lines: list[list[str]]) -> list[tuple[int, list[str]]] | None:
    """From the words of the lines below the count. Gives each row's first line, and its name and values."""
    if not 2 <= count <= len(lines):
        return None
    rising = list(range(count + 1))
    shapes = [count] * count, rising[1:], rising[:0:-1], rising[:-1], rising[-2::-1]  # the values in each row
    for words in (lines, map(_parted_after_name, lines)):
        words = list(words)
        fitting = [rows for sizes in shapes if (rows := _rows_of(words, sizes))]
        if fitting:  # the numbers in `Strain 1` and `Strain 2` belong to the names
            return max(fitting, key=lambda rows: len({cells[0] for _, cells in rows}) == count)
    return None


def _parted_after_name(words: list[str]) -> list[str]:
    line = " ".join(words)
    name, rest = line[:_STRICT_NAME].split(), line[_STRICT_NAME:].split()
    return words if not rest or _NUMBER.fullmatch(name[-1]) else name + rest


def _rows_of(lines: list[list[str]], sizes: list[int]) -> list[tuple[int, list[str]]] | None:
    rows, are_names_plain = [], True
    starts = [place for place, words in enumerate(lines) if not all(map(_NUMBER.fullmatch, words[:2]))]
    if len(starts) != len(sizes):  # some names are numbers
        starts = list(_starts_by_size(lines, sizes))
    if len(starts) != len(sizes) or starts[0]:
        return None
    for start, stop, size in zip(starts, [*starts[1:], len(lines)], sizes, strict=True):
        words = [word for line in lines[start:stop] for word in line]
        name, values = words[: max(0, len(words) - size)], words[len(words) - size :]
        numbers = [word for word in name if _NUMBER.fullmatch(word) and not word.isalpha()]
        if not name or not all(map(_NUMBER.fullmatch, values[:1])):
            return None
        if numbers and _NUMBER.fullmatch(name[-1]):
            are_names_plain = False
            if numbers[1:] or not name[-1].isdigit() or (name[1:] and len(" ".join(name)) > _STRICT_NAME):
                return None
        rows.append((start, [" ".join(name), *values]))
    # Zeros along the edge are a diagonal, so what seemed to end a name is a value.
    edge = [cells[1 if sizes[0] else -1] for _, cells in rows if cells[1:]]
    hides_diagonal = 0 in sizes and not are_names_plain and not any(cell.strip("0.") for cell in edge)
    return None if hides_diagonal else rows


def _starts_by_size(lines: list[list[str]], sizes: list[int]) -> Iterator[int]:
    """Where each name is one word."""
    wanted, remaining = 0, iter(sizes)
    for place, words in enumerate(lines):
        if wanted <= 0:
            yield place
            wanted = 1 + next(remaining, 0)
        wanted -= len(words)
