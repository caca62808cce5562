"""Saved conversations. Each has one folder, with its turns, the lines typed in it and the files code wrote."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ...agent.conversation import Conversation, Exchange, new_id
from ...core import Answer, AssistantMessage, SurefootError
from ...core.storage import write_atomically
from ..state import changing, is_id, parse_stored, to_stored, writing_to
from .sources import add_sources, content_hash

_TURNS, TYPED_FILE = "conversation.json", "typed.json"
SOURCES_FILE, _UPLOADS = "sources.json", "attached"


class _Typed(BaseModel):
    format: Literal[1] = 1
    lines: list[str] = []


class Conversations:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._root = home / "conversations"

    def start(self) -> str:
        id = new_id()
        with writing_to(self._home):
            self._make_folder(id)
        return id

    def load(self, id: str) -> Conversation:
        if not self.exists(id):
            raise SurefootError(f"There is no conversation {id[:40]!r}. `surefoot logs` shows recent ones.")
        return self._read(id)

    def exists(self, id: str) -> bool:
        return is_id(id) and self._folder(id).is_dir()

    def latest(self) -> Conversation | None:
        """The one that was added to last, of those that can be read."""
        for file in self._newest_first(_TURNS):
            with suppress(SurefootError, OSError):
                return self.load(file.parent.name)
        return None

    def append(self, id: str, exchange: Exchange) -> None:
        """Adds to what is on disk now, which another process may have added to since it was loaded."""
        with changing(self._home):
            conversation = self._read(id)
            conversation.exchanges.append(exchange)
            write_atomically(self._make_folder(id) / _TURNS, to_stored(conversation))

    def amend(self, id: str, answer: Answer) -> None:
        """Gives a new answer to the turn that has its `run_id`, if that is still there."""
        with changing(self._home):
            conversation = self._read(id)
            for place, exchange in enumerate(conversation.exchanges):
                if exchange.answer.run_id == answer.run_id:
                    messages = (*exchange.messages[:-1], AssistantMessage(answer.answer))
                    conversation.exchanges[place] = exchange.model_copy(
                        update={"answer": answer, "messages": messages}
                    )
                    write_atomically(self._folder(id) / _TURNS, to_stored(conversation))

    def files_folder(self, id: str) -> Path:
        with writing_to(self._home):
            return self._make_folder(id) / "files"

    def uploads_folder(self, id: str) -> Path:
        """For the page's attachments, which have no path of their own."""
        return self._folder(id) / _UPLOADS

    def unstarted_uploads(self) -> dict[str, Path]:
        """A file of each conversation that has uploads but no turn."""
        files = self._newest_first(f"{_UPLOADS}/*")
        return {f.parents[1].name: f for f in files if not (f.parents[1] / _TURNS).exists()}

    def remember_attached(self, id: str, files: Iterable[Path]) -> None:
        """Code can turn a file into anything, so only this tells `forget` that the conversation came from it."""
        sources = [source for file in files for source in (str(file), content_hash(file)) if source]
        with changing(self._home):
            # An empty list would claim that earlier turns, from before such lists, had no files either.
            if sources or not (self._folder(id) / _TURNS).exists():
                add_sources(self._make_folder(id) / SOURCES_FILE, sources)

    def remember_typed(self, id: str, line: str) -> None:
        with changing(self._home):
            file = self._make_folder(id) / TYPED_FILE
            write_atomically(file, to_stored(_Typed(lines=[*_typed_in(file), line])))

    def typed_lines(self) -> Iterator[str]:
        """From all conversations, newest first."""
        for file in self._newest_first(TYPED_FILE):
            yield from reversed(_typed_in(file))

    def stored_files(self) -> dict[str, Path]:
        return {file.parent.name: file for file in self._newest_first(_TURNS)}

    def _read(self, id: str) -> Conversation:
        file = self._folder(id) / _TURNS
        conversation = (
            parse_stored(Conversation, file.read_bytes(), file) if file.exists() else Conversation()
        )
        return conversation.model_copy(update={"id": id})

    def _folder(self, id: str) -> Path:
        if not is_id(id):
            raise SurefootError(f"{id[:40]!r} is not a conversation's id.")
        return self._root / id

    def _make_folder(self, id: str) -> Path:
        for folder in (self._root, self._folder(id)):  # `parents=True` would leave the first open to others
            folder.mkdir(mode=0o700, exist_ok=True)
        return self._folder(id)

    def _newest_first(self, name: str) -> list[Path]:
        times = {}
        for file in self._root.glob(f"*/{name}"):
            with suppress(OSError):  # forgotten meanwhile
                times[file] = file.stat().st_mtime_ns
        return sorted(times, key=times.__getitem__, reverse=True)


def _typed_in(file: Path) -> list[str]:
    try:
        return parse_stored(_Typed, file.read_bytes(), file).lines
    except (OSError, SurefootError):  # The arrow keys' memory is not worth ending a chat for.
        return []
