"""What the order of any job holds, beside its spec: the command, the settings and the files that it reads."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ...core import ToolError
from ...jobs import JobKind
from ...jobs.store import JobStore
from ..settings import Settings
from ..state import absolute_if_folder
from .confinement import readable_files

COMMAND = ("-m", "surefoot.cli", "jobs", "work")
_NOT_STORED = {"home", "api_key", "mcp_config", "allow_tools"}


def without_credentials(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


def stored(settings: Settings) -> dict[str, Any]:
    """A job runs, and resumes, with the settings of its start."""
    return settings.model_dump(mode="json", exclude=_NOT_STORED) | {
        "base_url": settings.base_url and without_credentials(settings.base_url),
        "model": absolute_if_folder(settings.model),
        "embedder": absolute_if_folder(settings.embedder),
        "job_models": [absolute_if_folder(name) for name in settings.job_models],
    }


def inputs(data: Iterable[str | None], models: Iterable[str | None]) -> set[Path]:
    """A name that is no absolute path, such as a Hub id, stands for no file."""

    def paths(names: Iterable[str | None]) -> list[Path]:
        return [path for name in names if name and (path := Path(name.removeprefix("hf:"))).is_absolute()]

    # A model's files may be links, as in the Hub's cache.
    of_models = {file for folder in paths(models) for file in folder.rglob("*") if file.is_file()}
    return of_models.union(*map(readable_files, paths(data)))


def refuse_withheld(fields: Mapping[str, Any], kind: JobKind, confined_to: JobStore | None) -> None:
    for name in kind.withheld if confined_to else ():
        if fields.get(name, default := kind.spec.model_fields[name].default) != default:
            raise ToolError(f"Only the user can set {name}.", "denied")
