"""Which files and models a job may use, when a model or an MCP client starts it."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from ...core import ToolError
from ...jobs.store import JobStore
from ...retrieval.walk import find_notes
from ..settings import Settings
from ..state import absolute, absolute_if_folder, is_id

_LONGEST_PATH = 4096


class Confinement:
    """The files are those that a search could meet: no hidden, ignored or key file, and no link's target.

    It lists the folders once, so make a new one for each check.
    """

    def __init__(self, settings: Settings, store: JobStore) -> None:
        self._roots = [*settings.notes, *settings.job_folders]
        self._models = [settings.model, *settings.job_models]
        self._store = store

    def path(self, given: str) -> Path:
        """A relative path starts at one of the folders. A refusal never tells whether a file exists."""
        for path in self._meanings(given):
            if path in self._roots or path in self._files or self._is_readable_folder(path):
                return path
        raise ToolError(
            f"{given[:200]!r} is not among the files that jobs may read, which are in "
            f"{', '.join(map(str, self._roots))}. The user can add a folder to the setting job_folders.",
            "denied",
        )

    def path_without_links(self, given: str) -> Path:
        """For a reader that opens the files of a folder by name, and so would follow links."""
        path = self.path(given)
        for parent, folders, files in os.walk(path):
            for entry in (Path(parent, name) for name in folders + files):
                if entry.is_symlink() and not self._is_inside(absolute(entry)):
                    raise ToolError(f"{entry} is a link that leads out of what jobs may read.", "denied")
        return path

    def model(self, given: str) -> str:
        """A configured model, or the checkpoint of a capped job, which the job's id also names."""
        for name in self._models:
            if given in (name, absolute_if_folder(name)):
                return absolute_if_folder(name)
        for id in filter(is_id, Path(given).parts):
            job = self._store.find(id)
            if job and job.caps and given in (id, job.checkpoint):
                if not job.checkpoint:
                    raise ToolError(f"Job {id} has no checkpoint. {job.as_text()}", "failed")
                return job.checkpoint
        raise ToolError(
            f"Jobs may not use the model {given[:200]!r}. They may use {', '.join(self._models)}, or the "
            "checkpoint of a job that was started this way. The user can add more to the setting job_models.",
            "denied",
        )

    def is_in_training(self, given: str) -> bool:
        """Whether it is the id of a capped job whose model is still to come."""
        job = self._store.find(given) if is_id(given) else None
        return bool(job and job.caps and job.kind == "training" and not job.has_ended)

    @cached_property
    def _files(self) -> set[Path]:
        return {file for root in self._roots if root.exists() for file in readable_files(root)}

    def _is_readable_folder(self, path: Path) -> bool:
        """Read by itself, a subfolder would escape the ignore files of the folders above it."""
        holds_files = self._is_inside(path) and any(path in file.parents for file in self._files)
        return holds_files and readable_files(path) <= self._files

    def _is_inside(self, path: Path) -> bool:
        return any(path.is_relative_to(root) for root in self._roots)

    def _meanings(self, given: str) -> Iterator[Path]:
        if given and given.isprintable() and len(given) <= _LONGEST_PATH:
            bases = [*self._roots, *(root.parent for root in self._roots)]
            yield from (absolute(given if given.startswith("~") else base / given) for base in bases)


def readable_files(root: Path) -> set[Path]:
    """The notes under `root`, and the files that only their type or size keeps from being notes."""
    if root.is_file():
        return {root}
    found = find_notes(root)
    others = (path for path, _ in found.skipped if path.is_file() and not path.is_symlink())
    return {*found.files, *others}
