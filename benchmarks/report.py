"""What a section of the benchmark is, and how its rows are printed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
_FEWEST_ROWS = 400  # more than any race has clusters


@dataclass
class Options:
    words: list[str]
    data: Path | None = None
    peers: Path = ROOT / ".venv/peers"
    scale: float = 1
    kume_only: bool = False
    threads: int = 2

    def scaled(self, rows: int) -> int:
        return max(_FEWEST_ROWS, round(rows * self.scale))

    def wants(self, section: str, row: str) -> bool:
        return not self.words or any(word in f"{section} {row}" for word in self.words)


class Line(NamedTuple):
    cells: list[str]
    met: bool | None = None  # whether the row's target was met, if it has one


class Section(NamedTuple):
    name: str
    headings: list[str]
    lines: Callable[[Options], Iterator[Line]]


def print_tables(section: Section, options: Options) -> bool:
    """Prints rows as they come, and says whether every target was met."""
    all_met = True
    for index, line in enumerate(section.lines(options)):
        cells, headings = line.cells, section.headings
        if headings[-1] == "Met":
            cells = [*cells, {True: "yes", False: "**no**", None: ""}[line.met]]
        if index == 0:
            print(f"\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
        print(f"| {' | '.join(cells)} |", flush=True)
        all_met &= line.met is not False
    return all_met


def against(name: str, value: float, unit: str, *, at_most: float | None = None, at_least: float | None = None) -> Line:
    """A row of a table whose headings are the measure, its value and its target."""
    shown = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    if at_most is not None:
        return Line([name, f"{shown} {unit}", f"≤ {at_most:,.4g} {unit}"], bool(value <= at_most))
    if at_least is not None:
        return Line([name, f"{shown} {unit}", f"≥ {at_least:,.4g} {unit}"], bool(value >= at_least))
    return Line([name, f"{shown} {unit}", ""])
