"""What a run leaves in its folder."""

from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel, TypeAdapter, ValidationError

from ..core.plots import Plot

CHECKPOINT_FOLDER = "checkpoint"
ROWS_FILE = "metrics.jsonl"
PLOT_FILE = "loss.png"
PICTURE_FILE = "report.png"
PLOTS_FILE = "plots.json"


class Row(BaseModel, frozen=True):
    step: int
    train_loss: float
    """The mean since the row before, with dropout and without label smoothing."""
    val_loss: float | None = None
    """On a fixed sample of the held-out data."""
    learning_rate: float
    seconds: float


class Findings(BaseModel, frozen=True):
    """What a run has shown. Each sentence is made from its measurements, and no model writes any."""

    metrics: dict[str, int | float] = {}
    main: str = "val_loss"
    """The metric that ranks runs of this kind. Any but a loss is a share, of which more is better."""
    summary: list[str] = []
    confirmed: bool | None = None
    """Whether it bears out the hypothesis of its kind, if it has one and the result is clear."""
    signals: dict[str, tuple[float, float]] = {}
    """Means over the layers, at the first step and at the last."""
    plots: list[Plot] = []

    def plus(self, other: "Findings") -> Self:
        """With the other's figures, sentences and plots first, and its verdict."""
        joined = {name: getattr(other, name) + getattr(self, name) for name in ("summary", "plots")}
        joined |= {"metrics": other.metrics | self.metrics | other.metrics}
        return self.model_copy(
            update={name: getattr(other, name) for name in other.model_fields_set} | joined
        )


class Trained(Findings, frozen=True):
    checkpoint: Path
    plot: Path
    """The loss curves."""
    picture: Path
    """All the plots."""


PLOTS = TypeAdapter(list[Plot])


def read_plots(folder: Path) -> list[Plot]:
    """All but the loss curves. A run has them once it has ended."""
    with suppress(FileNotFoundError, ValidationError):
        return PLOTS.validate_json((folder / PLOTS_FILE).read_bytes())
    return []


def read_rows(folder: Path) -> list[Row]:
    """The rows up to the last save, so none if the run has not begun."""
    with suppress(FileNotFoundError, ValidationError):
        return [Row.model_validate_json(line) for line in (folder / ROWS_FILE).read_bytes().splitlines()]
    return []
