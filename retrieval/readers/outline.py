"""Cutting a document into sections at its headings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..document import Section

MAX_TITLE_CHARS = 120


@dataclass(frozen=True)
class Heading:
    line: int
    """Its first line, counted from 0."""
    level: int
    title: str
    num_lines: int = 1


class Trail:
    """The headings that are open at a point in the document."""

    def __init__(self) -> None:
        self._titles: dict[int, str] = {}

    def enter(self, level: int, title: str) -> None:
        self._titles = {outer: text for outer, text in self._titles.items() if outer < level}
        self._titles[level] = " ".join(title.split())[:MAX_TITLE_CHARS]

    def path(self) -> str | None:
        return " > ".join(filter(None, self._titles.values())) or None


def split_at_headings(
    lines: Sequence[str], headings: Iterable[Heading], start: int = 0, trail: Trail | None = None
) -> list[Section]:
    """Every line from `start` on, headings too. A heading with nothing under it joins the next section."""
    trail = trail or Trail()
    sections: list[Section] = []
    body = start
    for heading in headings:
        if any(line.strip() for line in lines[body : heading.line]):
            sections += trimmed(Section("\n".join(lines[start : heading.line]), start + 1, trail.path()))
            start = heading.line
        trail.enter(heading.level, heading.title)
        body = heading.line + heading.num_lines
    return sections + trimmed(Section("\n".join(lines[start:]), start + 1, trail.path()))


def trimmed(section: Section) -> list[Section]:
    """The section without blank lines at its ends, or nothing if it is all blank."""
    text = section.text
    if not text.strip():
        return []
    begin = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
    end = (text + "\n").index("\n", len(text.rstrip()))
    return [
        replace(section, text=text[begin:end], start_line=section.start_line + text.count("\n", 0, begin))
    ]
