"""What a checkpoint was trained on, kept in its folder."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from ..core import SurefootError
from ..retrieval.document import Section, Unreadable
from .data.corpus import SECTION_GAP, digest, joined, read_decoded, read_sections
from .spec import LORA_KINDS, Task

MANIFEST_FILE = "training_manifest.json"


class Source(BaseModel, frozen=True):
    path: str
    sha256: str
    """Of the file's text as it was read, in UTF-8."""
    characters: int
    trained_characters: int
    """The text from here on was held out."""
    held_out_lines: tuple[int, ...] = ()
    """Of a file of conversations or pairs, counting from 1."""


class Manifest(BaseModel, frozen=True):
    format: Literal[1] = 1
    task: Task
    base_model: str | None
    """What that model was trained on is not known here."""
    recipe: dict[str, Any]
    sources: list[Source]
    """None for a made-up task, which follows from the seed."""


def read_manifest(checkpoint: Path) -> Manifest | None:
    """None if this is no checkpoint made here."""
    file = checkpoint / MANIFEST_FILE
    try:
        return Manifest.model_validate_json(file.read_bytes()) if file.is_file() else None
    except ValidationError:
        raise SurefootError(f"{file} is damaged, or from a newer version of Surefoot.") from None


def trained_sections(manifest: Manifest, source: Source) -> list[Section]:
    """The part of a file that training drew from, with its places. Held-out conversations are left blank."""
    path = Path(source.path)
    is_by_line = manifest.task in LORA_KINDS or manifest.recipe.get("architecture") == "encoder-decoder"
    try:
        sections = [Section(read_decoded(path), 1)] if is_by_line else read_sections(path)
    except Unreadable as cause:
        raise SurefootError(f"The model was trained on {path}, which is now unreadable: {cause}.") from None
    if digest(joined(sections)) != source.sha256:
        raise SurefootError(f"{path} has changed since the model was trained on it.")
    if is_by_line:
        lines, held_out = enumerate(sections[0].text.split("\n"), 1), set(source.held_out_lines)
        return [Section("\n".join("" if number in held_out else line for number, line in lines), 1)]
    kept, left = [], source.trained_characters
    for section in sections:
        if left > 0:
            kept.append(replace(section, text=section.text[:left]))
        left -= len(section.text) + len(SECTION_GAP)
    return kept


def trained_texts(manifest: Manifest) -> Iterator[tuple[Path, str]]:
    return ((Path(s.path), joined(trained_sections(manifest, s))) for s in manifest.sources)
