"""Plots as plain data, and drawing them."""

import io
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.hashsalt": "",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_MOST_MARKED_TICKS, _WORTH_LOGARITHMS = 12, 30


@dataclass(frozen=True)
class Line:
    label: str
    x: Sequence[float]
    y: Sequence[float]
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    predicted: Sequence[float] = ()
    """What a theory expects at each x. It is drawn dashed, in the same colour."""
    names: Sequence[str] = ()
    """With a name for each, the points are not joined."""
    is_faint: bool = False
    """A companion of the next line, whose colour it shares."""


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line]
    is_log_x: bool = False
    is_log_y: bool = False
    """Only if the values are far enough apart."""


def draw(plots: Sequence[Plot], kind: str = "png") -> bytes:
    """One image, with two panels in a row."""
    columns, rows = min(len(plots), 2), (len(plots) + 1) // 2

    def fill(figure: Any) -> None:
        for number, plot in enumerate(plots, 1):
            _fill(figure.add_subplot(rows, columns, number), plot)

    return _image(fill, (3 + 4.5 * columns, 4.2 * rows), "constrained", kind)


def _fill(axes: Any, plot: Plot) -> None:
    colours, labels = 0, []
    for line in plot.lines:
        labels += _add(axes, line, _COLOURS[colours % len(_COLOURS)])
        colours += not line.is_faint
    heights = [y for line in plot.lines for y in line.y]
    if plot.is_log_y and max(heights) > _WORTH_LOGARITHMS * min(heights) > 0:
        _logarithmic(axes.set_yscale, axes.yaxis)
    ticks = sorted({x for line in plot.lines for x in line.x})
    if plot.is_log_x:
        _logarithmic(axes.set_xscale, axes.xaxis)
        if len(ticks) <= _MOST_MARKED_TICKS:
            axes.set_xticks(ticks, [f"{x / 1000:.0f}k" if x >= 10_000 else f"{x:g}" for x in ticks])
    elif all(float(x).is_integer() for x in ticks):
        axes.locator_params("x", integer=True)
    axes.set(title=plot.title, xlabel=plot.x_label, ylabel=plot.y_label)
    axes.grid(alpha=0.25)
    if any(labels):
        axes.legend(axes.lines, labels, fontsize="small")


def _logarithmic(set_scale: Any, axis: Any) -> None:
    """The usual labels of such an axis are mathematical text, which is switched off."""
    set_scale("log")
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def _add(axes: Any, line: Line, colour: str) -> list[str]:
    """Returns the label of each curve that it drew."""
    style = {"alpha": 0.45, "linewidth": 1} if line.is_faint else {"marker": "o", "markersize": 3.5}
    axes.plot(line.x, line.y, color=colour, linestyle="" if line.names else "-", **style)
    for name, *point in zip(line.names, line.x, line.y, strict=False):
        axes.annotate(name, point, (2, 2), textcoords="offset points", fontsize=7)
    if len(line.low) == 1:
        axes.vlines(line.x, line.low, line.high, color=colour, alpha=0.5)
    elif len(line.low):
        axes.fill_between(line.x, line.low, line.high, color=colour, alpha=0.14, linewidth=0)
    label = "".join(filter(str.isprintable, line.label))
    if not len(line.predicted):
        return [label]
    axes.plot(line.x, line.predicted, "--", color=colour, linewidth=1)
    return [label, f"{label}, predicted"]


def draw_maps(
    maps: Mapping[str, Sequence[Sequence[float]]], rows: Sequence[str], columns: Sequence[str], kind: str
) -> bytes:
    """Heat maps of weights from 0 to 1, by their titles. Rows and columns are named where the names would fit."""
    from matplotlib.colors import PowerNorm

    across = math.ceil(math.sqrt(len(maps)))
    down, side = -(-len(maps) // across), min(max(0.14 * max(len(rows), len(columns)), 2), 24 / across)

    def fill(figure: Any) -> None:
        figure.subplots_adjust(
            1.2 / (side * across + 1.4),
            1.2 / (side * down + 1.6),
            0.99,
            1 - 0.4 / (side * down + 1.6),
            0.1,
            0.2,
        )
        for place, (title, weights) in enumerate(maps.items()):
            axes = figure.add_subplot(down, across, place + 1, xticks=[], yticks=[])
            axes.imshow(weights, cmap="magma", norm=PowerNorm(0.5, 0, 1), aspect="auto")
            axes.set_title(title, fontsize=9)
            if place % across == 0 and len(rows) < 10 * side:
                axes.set_yticks(range(len(rows)), rows, fontsize=7)
            if place + across >= len(maps) and len(columns) < 10 * side:
                axes.set_xticks(range(len(columns)), columns, fontsize=7, rotation=90)

    return _image(fill, (side * across + 1.4, side * down + 1.6), None, kind)


def _image(fill: Callable[[Any], None], inches: tuple[float, float], layout: Any, kind: str) -> bytes:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # about letters that the font lacks
        fill(figure := Figure(figsize=inches, layout=layout, facecolor="white"))
        image = io.BytesIO()
        figure.savefig(image, format=kind, dpi=120, metadata={"Date": None} if kind == "svg" else None)
    return image.getvalue()
