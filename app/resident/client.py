"""A model and an embedder that live in the background process, and which commands use them."""

import threading
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

from ...core import CallContext, Choice, Reply, Request
from ...core.hub import cached_model
from ...retrieval.embedder import Embedder, Encoded
from ..settings import Settings
from .link import Link, dismiss, lost, reach

_is_one_shot = False
_anchor: Link | None = None


def mark_as_one_shot() -> None:
    """This process runs one short command. Any other holds its own models."""
    global _is_one_shot
    _is_one_shot = True


def is_resident(idle_seconds: float) -> bool:
    """Whether the models are to be had from the background process. Then it stays for as long as this one."""
    global _anchor
    if _is_one_shot and idle_seconds:
        _anchor = _anchor or reach(idle_seconds)
    return _anchor is not None


def resident_model(
    settings: Settings, options: dict[str, Any], context: CallContext
) -> "ResidentModel | None":
    """None if this process is to load the model itself. It does so for a folder, which training may rewrite."""
    source = settings.model.removeprefix("hf:")
    snapshot = None if Path(source).expanduser().is_dir() or not _is_one_shot else cached_model(source)
    if snapshot and is_resident(settings.keep_loaded_seconds):
        return ResidentModel(str(snapshot), settings.model, options, context)
    if settings.keep_loaded_seconds:
        dismiss()
    return None


def new_link() -> Link:
    try:
        return Link()
    except OSError as error:
        raise lost() from error


class ResidentEmbedder(Embedder):
    def encode(self, texts: Sequence[str], context: CallContext | None, are_queries: bool) -> list[Encoded]:
        self.fetch(context)
        name = str(folder.absolute()) if (folder := Path(self.name).expanduser()).is_dir() else self.name
        return new_link().call(context or CallContext(), "encode", self.fingerprint, name, texts, are_queries)


class ResidentModel:
    def __init__(self, revision: str, name: str, options: dict[str, Any], context: CallContext) -> None:
        """`options` are those of `load_model`."""
        self.name, self.recipe = name, (revision, name, options)
        self._link, self._lock = new_link(), threading.Lock()
        self.context_window, self.knows_when_to_call, self.batch_size = self._link.call(
            context, "load", *self.recipe
        )

    def count_tokens(self, request: Request) -> int:
        with self._lock:
            return self._link.call(CallContext(), "count_tokens", request)

    def open_session(self) -> "_Session":
        return _Session(self)


class _Session:
    def __init__(self, model: ResidentModel) -> None:
        self._model = model
        self._link: Link | None = None

    def stream(self, request: Request, context: CallContext) -> Generator[str, None, Reply]:
        return (yield from self._linked(context).stream(context, "stream", request))

    def choose(self, request: Request, options: Sequence[str], context: CallContext) -> Choice:
        return self._linked(context).call(context, "choose", request, options)

    def _linked(self, context: CallContext) -> Link:
        if self._link is None or self._link.is_closed:
            self._link = new_link()
            self._link.call(context, "load", *self._model.recipe)
        return self._link
