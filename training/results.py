"""What a run leaves in its folder."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

CHECKPOINT_FOLDER = "checkpoint"
ROWS_FILE = "metrics.jsonl"
PLOT_FILE = "loss.png"


class Row(BaseModel, frozen=True):
    step: int
    train_loss: float
    """The mean since the row before, with dropout and without label smoothing."""
    val_loss: float | None = None
    """On a fixed sample of the held-out data."""
    learning_rate: float
    seconds: float


class Trained(BaseModel, frozen=True):
    metrics: dict[str, int | float]
    checkpoint: Path
    plot: Path


def read_rows(folder: Path) -> list[Row]:
    """The rows up to the last save, so none if the run has not begun."""
    with suppress(FileNotFoundError, ValidationError):
        return [Row.model_validate_json(line) for line in (folder / ROWS_FILE).read_bytes().splitlines()]
    return []
