"""Plain text, source code and light markup. The text is kept exactly; only headings are looked for."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from .decoding import decode
from .extract import Extract
from .outline import Heading, split_at_headings

MAX_HEADING_CHARS = 70
MAX_HEADING_WORDS = 10

_RULE = re.compile(r"""([=~^"*+#`-])\1{2,}\s*""")
_NUMBERING = re.compile(r"\d+(\.\d+)*[.:)]?\s+")
_CODE_OR_FORMULA = re.compile(r"[=\\{}<>\[\]_^*@$;\t]|://|\w\(|\s{3}")
_TEX_LEVELS = ["part", "chapter", "section", "subsection", "subsubsection"]
_TEX_HEADING = re.compile(
    rf"\s*\\({'|'.join(_TEX_LEVELS)})\*?(?:\[[^\]]*\])?\{{((?:[^{{}}]|\{{[^{{}}]*\}})*)\}}"
)
_MARKED = {
    ".org": re.compile(r"(\*+) +(\S.*)"),
    ".adoc": re.compile(r"(=+) +(\S.*)"),
    ".typ": re.compile(r"(=+) +(\S.*)"),
}


def read_code(path: Path, extract: Extract) -> None:
    extract.sections += split_at_headings(_lines(path), [])


def read_plain(path: Path, extract: Extract) -> None:
    lines = _lines(path)
    # An author who underlines headings has marked them all, and there is no need to guess.
    underlined = list(_underlined_headings(lines))
    extract.sections += split_at_headings(
        lines, underlined if len(underlined) > 1 else _merged(underlined, lines)
    )


def read_markup(path: Path, extract: Extract) -> None:
    lines = _lines(path)
    suffix = path.suffix.lower()
    if suffix == ".rst":
        extract.sections += split_at_headings(lines, _underlined_headings(lines))
        return
    headings = []
    for number, line in enumerate(lines):
        if suffix == ".tex":
            if match := _TEX_HEADING.match(line):
                headings.append(Heading(number, _TEX_LEVELS.index(match[1]), match[2]))
        elif match := _MARKED[suffix].match(line):
            headings.append(Heading(number, len(match[1]), match[2]))
    extract.sections += split_at_headings(lines, headings)


def _lines(path: Path) -> list[str]:
    return decode(path.read_bytes()).split("\n")


def _merged(underlined: list[Heading], lines: list[str]) -> list[Heading]:
    return sorted([*underlined, *_lone_headings(lines)], key=lambda heading: heading.line)


def _is_blank(lines: list[str], number: int) -> bool:
    return not 0 <= number < len(lines) or not lines[number].strip()


def _underlined_headings(lines: list[str]) -> Iterator[Heading]:
    """As in reStructuredText, each new style of underline is one level deeper."""
    levels: dict[tuple[str, bool], int] = {}
    for number in range(len(lines) - 1):
        title, rule = lines[number].strip(), lines[number + 1].rstrip()
        if not _RULE.fullmatch(rule) or rule.startswith("```") or not any(map(str.isalpha, title)):
            continue
        overlined = number > 0 and lines[number - 1].rstrip() == rule
        first = number - overlined
        if _is_blank(lines, first - 1) and len(title) <= 2 * len(rule):
            level = levels.setdefault((rule[0], overlined), len(levels))
            yield Heading(first, level, title, 2 + overlined)


def _lone_headings(lines: list[str]) -> Iterator[Heading]:
    """Title-like lines that stand alone above some text. Of several in a row only the last is taken."""
    filled = [number for number, line in enumerate(lines) if line.strip()]
    titles = {
        number
        for number in filled
        if _is_blank(lines, number - 1) and _is_blank(lines, number + 1) and _reads_as_title(lines[number])
    }
    for number, following in pairwise(filled):
        if number in titles and following not in titles:
            yield Heading(number, 1, lines[number].strip().lstrip("# "))


def _reads_as_title(line: str) -> bool:
    title = line.strip().lstrip("# ")
    if len(title) > MAX_HEADING_CHARS or len(title.split()) > MAX_HEADING_WORDS:
        return False
    numbering = _NUMBERING.match(title)
    words = title[numbering.end() :] if numbering else title
    if words.isascii() and sum(map(str.isalpha, words)) < 3:  # A speaker's initials, a time, a list mark.
        return False
    starts_well = words[:1].isalpha() and not words[0].islower()
    ends_well = words[-1:].isalnum() or words.endswith((")", "?"))
    return starts_well and ends_well and not _CODE_OR_FORMULA.search(words)
