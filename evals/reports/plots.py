"""Drawing a suite's plot."""

import io
import warnings
from typing import Any, Literal

from ..exhibits import Plot

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.hashsalt": "",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def draw(plot: Plot, kind: Literal["svg", "png"]) -> bytes:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    with rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # about letters that the font lacks
        figure = Figure(figsize=(7.5, 4.2), layout="constrained", facecolor="white")
        axes = figure.subplots()
        for number, line in enumerate(plot.lines):
            colour = _COLOURS[number % len(_COLOURS)]
            axes.plot(line.x, line.y, "o-", color=colour, markersize=4, label=line.label)
            if len(line.low) == 1:
                axes.vlines(line.x, line.low, line.high, color=colour, alpha=0.5)
            elif len(line.low):
                axes.fill_between(line.x, line.low, line.high, color=colour, alpha=0.14, linewidth=0)
            if len(line.predicted):
                axes.plot(
                    line.x, line.predicted, "--", color=colour, linewidth=1, label=f"{line.label}, predicted"
                )
        if plot.is_log_x:
            axes.set_xscale("log")
            ticks = sorted({x for line in plot.lines for x in line.x})
            axes.set_xticks(ticks, [f"{x:g}" for x in ticks])
            axes.minorticks_off()
        elif all(float(x).is_integer() for line in plot.lines for x in line.x):
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(title=plot.title, xlabel=plot.x_label, ylabel=plot.y_label)
        axes.grid(alpha=0.25)
        figure.legend(loc="outside right center", frameon=False, fontsize="small")
        image = io.BytesIO()
        figure.savefig(image, format=kind, dpi=150, metadata={"Date": None} if kind == "svg" else None)
    return image.getvalue()
