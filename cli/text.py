"""Other people's text, made fit for a terminal. Nothing here is ever read as markup."""

import re
from pathlib import Path

from rich.text import Text

from ..core import Place

# Control codes, the marks that reverse the order of text, and bytes of file names that are no text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def defuse(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def plain(text: str, style: str = "") -> Text:
    return Text(defuse(text), style=style)


def line(text: str, style: str = "") -> Text:
    """For a name, which must not be able to pose as a further line of output."""
    return plain(text.replace("\n", "\\n"), style)


def brief(text: str, size: int) -> str:
    words = " ".join(text[: size * 8].split())
    return words if len(words) <= size and len(text) <= size * 8 else words[: size - 1] + "…"


def short_path(path: str | Path) -> str:
    """A form that still opens the file from the working folder."""
    path = Path(path)
    for find_base, prefix in ((Path.cwd, ""), (Path.home, "~/")):
        try:
            if (base := find_base()) in path.parents and base != base.parent:
                return prefix + str(path.relative_to(base))
        except (OSError, RuntimeError):  # The working folder was deleted, or the user has no home.
            continue
    return str(path)


def place(where: Place) -> Text:
    heading = f"  {brief(where.heading, 80)}" if where.heading else ""
    return Text.assemble(line(short_path(where.path) + where.locator(), "cyan"), line(heading, "dim"))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
