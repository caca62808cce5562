"""Markdown, with the front matter that Obsidian and site generators put above it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

from ..document import FRONT_MATTER, Section
from .decoding import decode
from .extract import Extract
from .outline import MAX_TITLE_CHARS, Heading, split_at_headings, trimmed

_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
_INLINE = MarkdownIt("commonmark")
_LONG_TABLE_CHARS = 400
_TABLE_LEVEL = 7
_FENCES = {"---": ("---", "..."), "+++": ("+++",)}
_SETTING = re.compile(r"""["']?\w[\w .-]{0,40}["']?(:(\s|$)|\s*=)""")
_CONTINUATION = re.compile(r"[\s#\[\]{}-]|$")
_WIKI_LINK = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]")
_DISPLAY_MATH = re.compile(r"^\$\$[^$\n]*\n(?:[^$\n]+\n){0,50}[^$\n]*\$\$", re.MULTILINE)


def read_markdown(path: Path, extract: Extract) -> None:
    lines = decode(path.read_bytes()).split("\n")
    start = front_matter_end(lines)
    if start:
        first = next(number for number, line in enumerate(lines, 1) if line.strip())
        extract.sections += trimmed(Section("\n".join(lines[first : start - 1]), first + 1, FRONT_MATTER))
    headings = markdown_headings([""] * start + lines[start:], with_tables=True)
    extract.sections += split_at_headings(lines, headings, start)


def front_matter_end(lines: list[str]) -> int:
    """The index of the body's first line. Prose between two horizontal rules is no front matter."""
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    closers = _FENCES.get(lines[first].rstrip())
    if closers is None:
        return 0
    has_setting = False
    for number, line in enumerate(lines[first + 1 :], first + 1):
        if line.rstrip() in closers:
            return number + 1 if has_setting else 0
        if _SETTING.match(line):
            has_setting = True
        elif not _CONTINUATION.match(line):
            break
    return 0


def markdown_headings(lines: list[str], with_tables: bool = False) -> Iterator[Heading]:
    """`with_tables` makes a heading of a long table's column names, so that each of its passages has them."""
    # A lone "=" inside $$...$$ would underline the formula above it.
    text = _DISPLAY_MATH.sub(lambda math: "\n" * math[0].count("\n"), "\n".join(lines))
    for token, content in pairwise(_BLOCKS.parse(text)):
        if with_tables and token.type == "table_open" and token.map:
            first, end = token.map
            if sum(map(len, lines[first:end])) > _LONG_TABLE_CHARS:
                yield from (
                    Heading(first, _TABLE_LEVEL, lines[first].strip("| "), 2),
                    Heading(end, _TABLE_LEVEL, "", 0),
                )
        if token.type != "heading_open" or token.level > 0 or token.map is None:
            continue
        first, end = token.map
        # People type "---" under a paragraph as a rule, which CommonMark takes for an underline.
        if end - first > 2 or (end - first == 2 and len(content.content) > MAX_TITLE_CHARS):
            continue
        yield Heading(first, int(token.tag[1]), _plain(content.content), end - first)


def _plain(title: str) -> str:
    title = _WIKI_LINK.sub(r"\1", title[: 4 * MAX_TITLE_CHARS])
    parts = _INLINE.parseInline(title)[0].children or []
    return "".join(part.content for part in parts if part.type in ("text", "code_inline"))
