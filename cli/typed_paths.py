"""Paths as people type them into the chat, or drag them there."""

import os
import shlex
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ..app.state import absolute
from ..core import SurefootError

_CURLY_QUOTES = str.maketrans("‘’“”", "''\"\"")


def typed_paths(text: str) -> list[Path]:
    """One path with bare spaces, or any number that are quoted or escaped as for a shell."""
    if not (text := text.strip()) or "\0" in text:
        raise SurefootError("Give a path, or drag a file or folder onto this window.")
    readings = [[text], *filter(None, map(_words, (text, text.translate(_CURLY_QUOTES))))]
    found = [[_path(word) for word in words] for words in readings]
    existing = [paths for paths in found if all(map(os.path.exists, paths))]
    # If no reading exists, the last that names one path gives the clearest error.
    return existing[0] if existing else [paths for paths in found if len(paths) == 1][-1]


def _words(text: str) -> list[str]:
    try:
        return list(filter(None, shlex.split(text)))
    except ValueError:  # an apostrophe
        return []


def _path(word: str) -> Path:
    return absolute(unquote(urlsplit(word).path) if word.startswith("file:///") else word)
