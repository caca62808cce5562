"""The record of one job."""

from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from ..core import Progress

JobState = Literal["queued", "running", "succeeded", "failed", "cancelled", "lost"]
UNFINISHED: tuple[JobState, ...] = ("queued", "running")

# What a job's folder holds, beside its log.
ORDER_FILE = "job.json"
OUTPUT_FOLDER = "output"


class Caps(BaseModel, frozen=True):
    """Limits on the jobs that a model or an MCP client starts."""

    seconds: float = Field(gt=0)
    """For one job over all its runs, not counting its time in the queue."""
    disk_bytes: int = Field(gt=0)
    """For all capped jobs together, ended ones included."""
    queue_length: int = Field(ge=0)
    """How many capped jobs may be unfinished at once."""


class Cluster(BaseModel, frozen=True):
    """A Ray cluster's dashboard, and what a job reserves there."""

    address: str
    cpus: int = Field(default=1, ge=1)
    gpus: int = Field(default=0, ge=0)


class Job(BaseModel, frozen=True):
    id: str
    kind: str
    state: JobState = "queued"
    spec: dict[str, Any]
    metrics: dict[str, int | float] = Field(default={}, description="The latest. Final only on success")
    checkpoint: str | None = None
    result: dict[str, Any] = Field(default={}, description="What else it gave, such as an eval's intervals")
    error: str | None = None
    progress: Progress | None = None
    created: datetime
    seconds: float = Field(default=0, description="How long it has run")
    estimated_seconds: float | None = None
    max_seconds: float | None = Field(default=None, description="It is stopped once it has run this long")
    output: Path = Field(description="The folder that it writes to")
    pid: int | None = None
    caps: Caps | None = None
    cluster: Cluster | None = None

    @property
    def has_ended(self) -> bool:
        return self.state not in UNFINISHED

    def as_text(self) -> str:
        """One line for a model, without the spec."""
        parts = [f"{self.kind.capitalize()} job {self.id}: {self.state}."]
        if self.state == "running" and (progress := self.progress) and progress.total:
            parts.append(f"{progress.done / progress.total:.0%} done.")
        if not self.has_ended and self.estimated_seconds:
            parts.append(f"It should take about {duration(self.estimated_seconds)} in all.")
        if self.error:
            parts.append(self.error)
        if self.metrics and self.state in ("running", "succeeded"):
            figures = ", ".join(f"{name} {figure(value)}" for name, value in self.metrics.items())
            parts.append(f"{'Metrics' if self.has_ended else 'So far'}: {figures}.")
        if self.checkpoint:
            parts.append(f"Checkpoint: {self.checkpoint}")
        return " ".join(parts)


def figure(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
