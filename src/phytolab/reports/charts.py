"""The look that every chart shares, and its way onto a page or into a file."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from phytolab.reports.pages import data_uri

GREEN, ORANGE, GREY = "#1b7a55", "#d55e00", "#8b958f"
PALETTE = (GREEN, ORANGE, "#0072b2", "#cc79a7", "#e69f00", "#56b4e9", "#5d3a9b", "#333333")
INK = "#33403a"
SHADES = LinearSegmentedColormap.from_list("shades", ["#f4f7f5", "#7fc4a4", "#11603f"])
MOST_TICKS = 20
STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e9edea",
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.linewidth": 1.7,
    "lines.markersize": 4,
    "text.color": INK,
    "text.parse_math": False,  # a class name may hold dollar signs
    "text.usetex": False,
    "xtick.color": INK,
    "ytick.color": INK,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "phytolab",
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


@dataclass(frozen=True)
class Chart:
    """`name` ends the name of its file."""

    name: str
    title: str
    caption: str
    axes: Axes


@contextmanager
def chart(x_label: str = "", y_label: str = "", size: tuple[float, float] = (4.4, 3.3)) -> Iterator[Axes]:
    """Axes to draw on in the house style. No pyplot, so no window and no global state."""
    with mpl.rc_context(STYLE):
        axes = Figure(figsize=size, layout="constrained").add_subplot()
        axes.set(xlabel=x_label, ylabel=y_label)
        yield axes


def heat_map(
    axes: Axes, shades: np.ndarray, rows: Sequence[str], columns: Sequence[str], texts: np.ndarray | None
) -> None:
    """Cells shaded from 0 to 1, with a text in each. A NaN is left blank."""
    axes.imshow(shades, cmap=SHADES, vmin=0, vmax=1, aspect="auto", interpolation="none")
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=8.5)
    for axis, names in (axes.yaxis, rows), (axes.xaxis, columns):
        step = -(-len(names) // MOST_TICKS) if texts is None else 1
        axis.set_ticks(range(0, len(names), step), names[::step])
    if len(columns) * max(map(len, columns)) > 40:
        for label in axes.get_xticklabels():
            label.set(rotation=40, horizontalalignment="right", rotation_mode="anchor")
    if texts is not None:
        for (row, column), text in np.ndenumerate(texts):
            colour = "white" if shades[row, column] > 0.6 else INK
            axes.text(column, row, text, ha="center", va="center", color=colour, size=9, in_layout=False)


def chart_bytes(axes: Axes, file_format: str) -> bytes:
    """The chart as an `svg` or `pdf` file."""
    figure, buffer = axes.get_figure(root=True), io.BytesIO()
    assert figure is not None
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(
            buffer, format=file_format, metadata={"Date" if file_format == "svg" else "CreationDate": None}
        )
    figure.set_layout_engine("none")  # laid out once, however many formats follow
    return buffer.getvalue()


def mark_optimistic(axes: Axes, optimistic: bool) -> Axes:
    """On the chart itself, since a saved one leaves the page's warnings behind."""
    if optimistic:
        axes.set_title("optimistic", loc="left", size=9, style="italic")
    return axes


def chart_uri(axes: Axes) -> str:
    """An `<img>` source for the chart."""
    return data_uri(chart_bytes(axes, "svg"), "image/svg+xml")


def shortened(text: str, length: int = 28) -> str:
    """A user's text as it fits on a chart: printable, with its middle cut out if it is long."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    half = (length - 1) // 2
    return text if len(text) <= length else f"{text[:half]}…{text[-half:]}"
