"""Loss curves of one run or of several, for the terminal and as an image."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..core.plots import Line, Plot, draw
from .files import write_bytes
from .results import Row

Runs = Mapping[str, Sequence[Row]]
"""Each run's rows, by its label."""

_MARKERS = "•x+o*#@%"


class _Curve(NamedTuple):
    run: int
    label: str
    is_validation: bool
    steps: list[int]
    losses: list[float]


def as_text(runs: Runs, width: int = 80, height: int = 18, colour: bool = False) -> str:
    """Of several runs only validation is drawn, since a terminal has no room for more."""
    import plotext

    curves = [curve for curve in _curves(runs) if curve.is_validation or len(runs) == 1]
    if not curves:
        return ""
    figure = plotext.figure
    figure.clear()
    plotext.terminal.limit(False, False)
    figure.plot_size(width, height).theme("simple").label("step")
    for curve in curves:
        marker = _MARKERS[curve.run % len(_MARKERS)] if curve.is_validation else "braille"
        signal = figure.signal(curve.steps, curve.losses, marker=marker).lines(
            len(runs) > 1 or marker == "braille"
        )
        figure.draw(signal.label(curve.label))
    last = max(curve.steps[-1] for curve in curves)
    figure.ruler("x").ticks(ticks := sorted({last * part // 4 for part in range(5)}), list(map(str, ticks)))
    figure.ruler("x").lim(0, last)
    figure.legend(x=last, y=max(max(curve.losses) for curve in curves), ha="right", relative=True)
    lines = figure.build().string(colorless=not colour).splitlines()
    return "\n".join(line.rstrip() for line in lines)


def loss_plot(runs: Runs) -> Plot:
    lines = [Line(c.label, c.steps, c.losses, is_faint=not c.is_validation) for c in _curves(runs)]
    return Plot("Loss", "step", "loss", lines)


def save_image(plots: Sequence[Plot], file: Path) -> None:
    """The file's suffix gives the format."""
    write_bytes(file, draw(plots, file.suffix[1:] or "png"))


def _curves(runs: Runs) -> Iterator[_Curve]:
    for run, (label, rows) in enumerate(runs.items()):
        name = "".join(filter(str.isprintable, label))
        training = {row.step: row.train_loss for row in rows}
        validation = {row.step: row.val_loss for row in rows if row.val_loss is not None}
        for kind, losses in (("training", training), ("validation", validation)):
            if losses:
                title = f"{name}: {kind}" if name else kind
                yield _Curve(run, title, losses is validation, list(losses), list(losses.values()))
