"""The look that every picture shares. It is set on each figure, since matplotlib's own settings are the user's."""

import io
import threading
from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

# Okabe and Ito's colours, then three of Tol's: all stay apart under the common kinds of colour blindness.
PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933", "#882255", "#222222"]
MARKERS = "os^DvP"
NOISE_GREY, CUT_RED, INK = "#b4b4b4", "#d7191c", "#333333"
_LEGEND_ENTRIES = 12
_FIRST_DAY, _LAST_DAY = -600_000, 2_500_000  # matplotlib fails near the years 1 and 9999, which tables use for "never"

_one_at_a_time = threading.Lock()  # matplotlib's font caches are not safe across threads


class _NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain Figure only once pyplot has been imported."""
        return render(lambda: self, "png")


def drawn(draw: Callable[[Figure], None]) -> Figure:
    """A new figure, drawn on and styled. pyplot does not know of it, so it needs no closing."""
    figure = _NotebookFigure((8.5, 5.2), dpi=110, layout="constrained")
    draw(figure)
    for axes in figure.axes:
        for side, spine in axes.spines.items():
            spine.set(edgecolor="#888888", visible=spine.get_visible() and side not in ("top", "right"))
    for legend in figure.legends:
        legend.set_frame_on(False)
    for text in figure.findobj(Text):
        if text.get_text():  # numbers on the axes are still blank, and are matplotlib's to format
            text.set(parse_math=False, usetex=False)  # a column may be called $x$
    return figure


def render(make_figure: Callable[[], Figure], image_format: str) -> bytes:
    file = io.BytesIO()
    with _one_at_a_time:
        make_figure().savefig(file, format=image_format)
    return file.getvalue()


def set_title(axes: Axes, text: str, size: int = 11) -> None:
    axes.set_title(text, loc="left", fontsize=size)


def show_dates(axes: Axes, are_dates: tuple[bool, bool]) -> None:
    """Labels x or y with dates. Like kume, matplotlib counts days since 1970."""
    for axis, is_date in zip((axes.xaxis, axes.yaxis), are_dates, strict=True):
        low, high = axis.get_view_interval()
        if is_date and low > _FIRST_DAY and high < _LAST_DAY:
            axis.set_major_locator(locator := AutoDateLocator())  # type: ignore[no-untyped-call]
            axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def colour(label: int) -> str:
    return NOISE_GREY if label < 0 else PALETTE[label % len(PALETTE)]


def marker(label: int) -> str:
    return MARKERS[max(label, 0) // len(PALETTE) % len(MARKERS)]


def short(text: str, most: int = 40) -> str:
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= most else text[: most - 1] + "…"


def draw_points(axes: Axes, places: np.ndarray, labels: np.ndarray, scale: float = 1) -> None:
    size = scale * float(np.clip(75 / max(1, len(places)) ** 0.45, 1.3, 6))
    looks = np.where(labels < 0, -1, labels % (len(PALETTE) * len(MARKERS)))
    for look in np.unique(looks).tolist():
        x, y = places[looks == look].T
        axes.plot(x, y, marker(look), color=colour(look), ms=size, mew=0, alpha=0.85, rasterized=len(places) > 3000)


def cluster_legend(
    figure: Figure, clusters: list[tuple[int, int]], total: int, noise: int, extra: list[Line2D]
) -> None:
    """`clusters` are labels and sizes."""
    largest = sorted(sorted(clusters, key=lambda each: -each[1])[:_LEGEND_ENTRIES])
    entries = [(label, f"{label} ({size:,})") for label, size in largest] + [(-1, f"noise ({noise:,})")] * bool(noise)
    handles = [Line2D([], [], ls="", marker=marker(label), color=colour(label), label=text) for label, text in entries]
    more = [Line2D([], [], ls="", label=f"{total - len(largest):,} more")] * (total > len(largest))
    figure.legend(handles=[*handles, *more, *extra], loc="outside right upper", title="Cluster (rows)")


def say(figure: Figure, message: str) -> None:
    figure.text(0.5, 0.5, message, ha="center", color=INK)
