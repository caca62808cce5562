"""What `surefoot doctor` looks at. It downloads nothing and loads no model."""

import platform
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ..core import SurefootError
from ..core.hub import cached_model
from ..jobs.store import DamagedJobs
from ..retrieval.database import DamagedIndex
from ..retrieval.erasure import discard, index_files, is_damaged
from ..retrieval.walk import find_notes
from ..tools.code import confinement_status
from .job_queue import open_jobs
from .scope import check_notes
from .settings import Settings
from .state import INDEX_FOLDER, SETTINGS_FILE, writing_to

_GB = 1e9


class Finding(BaseModel, frozen=True):
    name: str
    status: Literal["ok", "note", "problem"]
    detail: str


class _Note(str):
    """A detail that is worth knowing and stops nothing."""


def examine(settings: Settings, repair: bool = False) -> Iterator[Finding]:
    checks: list[tuple[str, Callable[[], str]]] = [
        ("surefoot", _versions),
        ("state", partial(_state, settings)),
        ("settings", partial(_settings_file, settings)),
        ("notes", partial(_notes, settings)),
        ("index", partial(_index, settings, repair)),
        ("jobs", partial(_jobs, settings, repair)),
        ("model", partial(_language_model, settings)),
        ("embedder", partial(_downloaded, settings.embedder)),
        ("device", partial(_device, settings)),
        ("sandbox", _sandbox),
        *([("mcp", partial(_servers, settings.mcp_config))] if settings.mcp_config else []),
    ]
    for name, check in checks:
        try:
            detail = check()
        except SurefootError as error:
            yield Finding(name=name, status="problem", detail=str(error))
        else:
            yield Finding(name=name, status="note" if isinstance(detail, _Note) else "ok", detail=detail)


def _versions() -> str:
    return f"{version('surefoot')} on Python {platform.python_version()}, {platform.system()} {platform.machine()}"


def _state(settings: Settings) -> str:
    home = settings.home
    with writing_to(home), tempfile.TemporaryFile(dir=home, buffering=0) as probe:
        probe.write(b"x")
    return f"{home}, with {shutil.disk_usage(home).free / _GB:.1f} GB free"


def _settings_file(settings: Settings) -> str:
    file = settings.home / SETTINGS_FILE
    if not file.exists():
        return f"no {SETTINGS_FILE} in the state folder"
    if settings.api_key and file.stat().st_mode & settings.home.stat().st_mode & 0o044:
        return _Note(f"other users can read {file}. If it holds the key, run `chmod 600` on it")
    return str(file)


def _notes(settings: Settings) -> str:
    check_notes(settings.notes)
    return "; ".join(f"{len(find_notes(root).files):,} in {root}" for root in settings.notes)


def _index(settings: Settings, repair: bool) -> str:
    files = index_files(settings.home / INDEX_FOLDER)
    if not (damaged := list(filter(is_damaged, files))):
        return "whole" if files else "none has been built yet"
    if not repair:
        raise DamagedIndex(damaged[0])
    for file in damaged:
        discard(file)
    return _Note("it was damaged, and the next search builds it again")


def _jobs(settings: Settings, repair: bool) -> str:
    store = open_jobs(settings).store
    if not store.is_damaged():
        return f"{len(store.newest_first()):,} recorded"
    if not repair:
        raise DamagedJobs(store.file)
    store.repair()
    return _Note(
        f"the store was damaged, and has been written anew with {len(store.newest_first()):,} of them"
    )


def _language_model(settings: Settings) -> str:
    if settings.base_url:
        return _Note(f"{settings.model}, on a server that gets passages of your notes. It was not contacted")
    return _downloaded(settings.model.removeprefix("hf:"))


def _downloaded(name: str) -> str:
    if cached_model(name):
        return f"{name} is on this machine"
    if name.startswith((".", "/", "~")):
        raise SurefootError(f"The model folder {name} does not exist.")
    return _Note(f"{name} is not downloaded yet, so its first use needs the network")


def _device(settings: Settings) -> str:
    from ..models.kernel.target import choose_instruction_set
    from ..models.placement import choose_placement, free_memory

    is_own_decoder = not settings.model.startswith("hf:")
    placement = choose_placement(settings.device, settings.precision, allow_packed=is_own_decoder)
    kernel = f", on the {choose_instruction_set()} kernel" if placement.is_packed else ""
    return f"{placement}{kernel}, with {free_memory(placement.device) / _GB:.1f} GB of memory free"


def _sandbox() -> str:
    if not (status := confinement_status()).available:
        raise SurefootError(
            f"Code will not be run, and the plain loop serves in place of the planner: {status.detail}."
        )
    return f"{status.detail}; the self-test passed"


def _servers(config: Path) -> str:
    from ..servers import connect_config

    with connect_config(config) as tools:
        return f"{len(tools.list_tools())} external tools from {config}"
