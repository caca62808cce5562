"""What a checkpoint was trained on, kept in its folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from ..core import SurefootError
from ..retrieval.document import Unreadable
from .corpus import digest, read_decoded, read_text
from .spec import Task

MANIFEST_FILE = "training_manifest.json"


class Source(BaseModel, frozen=True):
    path: str
    sha256: str
    """Of the file's text as it was read, in UTF-8."""
    characters: int
    trained_characters: int
    """The text from here on was held out."""
    held_out_lines: tuple[int, ...] = ()
    """Of a file of conversations, counting from 1."""


class Manifest(BaseModel, frozen=True):
    format: Literal[1] = 1
    task: Task
    base_model: str | None
    """What that model was trained on is not known here."""
    recipe: dict[str, Any]
    sources: list[Source]
    """None for a tool model, whose conversations follow from the seed."""


def read_manifest(checkpoint: Path) -> Manifest | None:
    """None if this is no checkpoint made here."""
    file = checkpoint / MANIFEST_FILE
    try:
        return Manifest.model_validate_json(file.read_bytes()) if file.is_file() else None
    except ValidationError:
        raise SurefootError(f"{file} is damaged, or from a newer version of Surefoot.") from None


def trained_texts(manifest: Manifest) -> Iterator[tuple[Path, str]]:
    """Each file with the part of its text that training drew from. Held-out lines are left blank."""
    read = read_decoded if manifest.task == "finetune" else read_text
    for source in manifest.sources:
        path = Path(source.path)
        try:
            text = read(path)
        except Unreadable as cause:
            raise SurefootError(
                f"The model was trained on {path}, which is now unreadable: {cause}."
            ) from None
        if digest(text) != source.sha256:
            raise SurefootError(f"{path} has changed since the model was trained on it.")
        lines, held_out = text[: source.trained_characters].split("\n"), set(source.held_out_lines)
        yield path, "\n".join("" if number in held_out else line for number, line in enumerate(lines, 1))
