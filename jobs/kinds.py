"""A kind of job, as the layers above describe it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel


@dataclass(frozen=True)
class Plan:
    """What a valid spec would do and take."""

    spec: BaseModel
    """With absolute paths, since the job runs in another folder."""
    command: Sequence[str]
    """Arguments for Python. The job's folder is added as the last."""
    seconds: float | None = None
    disk_bytes: int = 0
    inputs: Collection[Path] = ()
    """Every file that it reads. Needed only for a cluster."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Stored beside the spec for the command, so never a secret."""
    remarks: Sequence[str] = ()
    """For the person who starts it, such as files that it leaves out."""
    hypothesis: str = ""
    """What it tests by itself. Its result then says whether that was `confirmed`."""


@dataclass(frozen=True)
class Topic:
    """An experiment that people ask for without knowing its settings."""

    name: str
    description: str
    request: str
    """One way to ask for it."""
    settings: Mapping[str, Any]
    offered: Sequence[str]
    """The fields that a request may well give. The other `settings` are fixed."""
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Where only some of a field's values belong to it."""


@dataclass(frozen=True)
class JobKind:
    name: str
    description: str
    spec: type[BaseModel]
    plan: Callable[[Mapping[str, Any], bool], Plan]
    """Given a spec's fields and whether it will run on a cluster. Raises `SurefootError` to refuse it."""
    withheld: Collection[str] = ()
    """Fields of the spec that are not offered to a model."""
    topics: Sequence[Topic] = ()
