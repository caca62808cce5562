"""The files of one conversation: those that the user attached, and those that its runs wrote."""

from pathlib import Path

from ...core import SurefootError
from ...tools.code import CodeRunner
from ..history.conversations import Conversations
from ..state import files_in

MAX_UPLOAD_BYTES = 25_000_000


class ConversationFiles:
    """Both kinds lie in the conversation's folder, so they are erased with it."""

    def __init__(self, conversations: Conversations, id: str) -> None:
        if not conversations.exists(id):
            raise SurefootError("This conversation has been deleted.")
        self._written = conversations.files_folder(id)
        self._attached = conversations.uploads_folder(id)

    def attached(self) -> list[Path]:
        return sorted(files_in(self._attached))

    def attach(self, name: str, content: bytes) -> None:
        """Refuses what `--attach` would, such as a key. A file of the same name is replaced."""
        if name != Path(name).name or name in ("", "..") or not name.isprintable():
            raise SurefootError(f"Cannot attach {name[:80]!r}: that is not a file's name.")
        self._attached.mkdir(mode=0o700, exist_ok=True)
        (file := self._attached / name).write_bytes(content)
        try:
            CodeRunner(self._written).attach(file)
        except SurefootError as error:
            file.unlink()
            raise SurefootError(str(error).replace(f"{self._attached}/", "")) from None

    def detach(self, name: str) -> None:
        for file in self.attached():
            if file.name == name:
                file.unlink()

    def written(self, path: str) -> Path:
        """The file that an answer names. Only its end counts, since the state folder may have moved."""
        found = [
            file
            for file in files_in(self._written)
            if path.endswith(f"/files/{file.relative_to(self._written)}")
        ]
        if not found:
            raise SurefootError("No run of this conversation has left that file.")
        return max(found, key=lambda file: len(file.parts))
