"""What people see in a terminal or a notebook: short reports, and a progress bar."""

import html
import io
import re
import shutil
import sys
import threading
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

lazy from rich import box, progress
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1


class Report(NamedTuple):
    """Lines of text around a table. All of it may come from users, and stays text."""

    heading: Sequence[str]
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()

    def text(self) -> str:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        for place, name in enumerate(self.columns):
            has_words = any(re.search("[a-zA-Z]{2}|=", str(row[place])) for row in self.rows)
            table.add_column(name, justify="left" if has_words else "right", overflow="fold")
        for row in self.rows:
            table.add_row(*(Text(_cell(value)) for value in row))
        file, width = io.StringIO(), shutil.get_terminal_size((120, 24)).columns
        if self.rows:
            Console(file=file, width=width, color_system=None, force_jupyter=False).print(table)
        lines = [*map(printable, self.heading), *file.getvalue().splitlines(), *map(printable, self._below())]
        return "\n".join(line.rstrip() for line in lines)

    def html(self) -> str:
        def each(tag: str, values: Sequence[Any], style: str = "") -> str:
            return "".join(f"<{tag}{style}>{html.escape(_cell(value))}</{tag}>" for value in values)

        left = ' style="text-align: left"'
        rows = "".join(f"<tr>{each('td', row, left)}</tr>" for row in self.rows)
        table = f"<table><tr>{each('th', self.columns, left)}</tr>{rows}</table>" if rows else ""
        # The classes keep MathJax from reading a column called $x$ as a formula.
        body = each("p", self.heading) + table + each("p", self._below())
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'

    def _below(self) -> list[str]:
        return [*self.notes, *(f"warning: {warning}" for warning in self.warnings)]


class Printable:
    @abstractmethod
    def report(self) -> Report:
        """The short summary that printing shows."""

    def __repr__(self) -> str:
        return self.report().text()

    def _repr_html_(self) -> str:
        return self.report().html()


class ProgressBar:
    """Appears on a terminal once the work has taken a moment, and is wiped at the end."""

    def __init__(self, title: str) -> None:
        is_main = threading.current_thread() is threading.main_thread()  # bars side by side would garble each other
        self._title, self._is_wanted = title, is_main and sys.stderr is not None and sys.stderr.isatty()
        self._due = time.monotonic() + _QUIET_SECONDS
        self._bar: progress.Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def show(self, fraction: float, status: str = "", compiling: bool = False) -> None:
        if not self._is_wanted or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _REDRAW_SECONDS
        if self._bar is None:
            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeElapsedColumn(),
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._bar.add_task("", total=1)
            self._bar.start()
        doing = "compiling, only this once" if compiling else status
        description = printable(f"{self._title}: {doing}" if doing else self._title)
        self._bar.update(self._bar.task_ids[0], completed=min(fraction, 0.99), description=description, refresh=True)


def flops_text(cost: Mapping[str, Any]) -> str:
    return f"{'' if cost['flops_exact'] else '~'}{cost['flops']:,}"


def printable(text: str) -> str:
    """A column's name must not send the terminal commands."""
    return "".join(character if character.isprintable() else "?" for character in text)


def _cell(value: Any) -> str:
    return (
        f"{value:,}" if isinstance(value, int) else f"{value:,.10g}" if isinstance(value, float) else printable(value)
    )
