"""What one run may use."""

from dataclasses import dataclass, fields
from typing import Literal

from ...core import SurefootError

LimitName = Literal["time", "memory", "disk", "output", "threads", "input"]


@dataclass(frozen=True)
class Limits:
    seconds: float = 30
    memory_bytes: int = 1024 * 2**20
    disk_bytes: int = 256 * 2**20
    files: int = 1000
    """Files and folders together."""
    output_bytes: int = 200_000
    threads: int = 128

    def __post_init__(self) -> None:
        for field in fields(self):
            if not 0 < getattr(self, field.name) < 2**60:
                raise SurefootError(f"The limit {field.name} must be a finite number above zero.")

    def describe(self, name: LimitName) -> str:
        return {
            "time": f"Stopped at the time limit of {self.seconds:g} s.",
            "memory": f"Stopped at the memory limit of {self.memory_bytes / 2**20:g} MiB.",
            "disk": f"Stopped at the disk limit of {self.disk_bytes / 2**20:g} MiB or {self.files} files.",
            "output": f"Stopped at the output limit of {self.output_bytes} bytes. Print less.",
            "threads": f"Stopped at the limit of {self.threads} threads.",
            "input": "Stopped at input(), which nobody can answer. Put the values in the code.",
        }[name]
