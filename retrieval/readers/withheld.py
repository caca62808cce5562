"""Cutting private keys and embedded base64 out of a document, whatever its format."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

from ..document import Section, Unreadable
from .outline import trimmed

Span = tuple[int, int]

MAX_KEY_CHARS = 20_000

_KEY_START = re.compile(r"BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY|PuTTY-User-Key-File-\d")
_KEY_END = re.compile(r"END [A-Z0-9 ]{0,30}PRIVATE KEY( BLOCK)?[ –—-]*|Private-MAC: *\w+")
# Up to 400 characters of armour headers, then lines of base64, perhaps quoted, indented or escaped.
_KEY_BODY = re.compile(
    r".{0,400}?[A-Za-z0-9+/]{40}[A-Za-z0-9+/=]*+(?:(?:\\[nr]|[^\w+/]){1,40}+[A-Za-z0-9+/=]{16,}+)*+",
    re.DOTALL,
)
# age keys, and the access tokens whose issuers give them a prefix.
_ONE_LINE_KEY = re.compile(
    r"AGE-SECRET-KEY-1[A-Z0-9]{58}|\b(?:gh[opsur]_\w{36,}|github_pat_\w{50,}|glpat-[\w-]{20,}|hf_[A-Za-z]{34}\b"
    r"|AKIA[A-Z0-9]{16}|AIza[\w-]{35}|xox[abprs]-[\w-]{20,}|sk[-_](?=[\w-]{0,40}[A-Z])[\w-]{32,}|pypi-AgE[\w-]{50,})"
)
_DATA_URI = re.compile(r"data:[\w/+.-]{1,100};base64,[A-Za-z0-9+/=]{100,}")


def without_keys_and_blobs(sections: list[Section]) -> list[Section]:
    """What remains keeps its exact text and line numbers, so a section may end or begin within a line."""
    text = "\n".join(section.text for section in sections)  # A key may run across pages or rows.
    keys = list(_key_spans(text))
    spans = _disjoint(keys + [match.span() for match in _DATA_URI.finditer(text)])
    if not spans:
        return sections
    kept: list[Section] = []
    offset = 0
    for section in sections:
        if section.heading and (_KEY_START.search(section.heading) or _KEY_BODY.match(section.heading)):
            section = replace(section, heading=None)
        kept += _outside(spans, section, offset)
        offset += len(section.text) + 1
    if keys and not kept:
        raise Unreadable("key or credential file")
    return kept


def without_keys(text: str) -> str:
    spans = _disjoint(list(_key_spans(text)))
    return "\n".join(part.text for part in _outside(spans, Section(text, 1), 0))


def holds_key(text: str) -> bool:
    return any(_key_spans(text))


def _key_spans(text: str) -> Iterator[Span]:
    yield from (match.span() for match in _ONE_LINE_KEY.finditer(text))
    starts = list(_KEY_START.finditer(text))
    for start, limit in zip(starts, [later.start() for later in starts[1:]] + [len(text)], strict=False):
        body = _KEY_BODY.match(text, start.end(), limit)
        if body is None:  # A note that only mentions the marker.
            continue
        end = _KEY_END.search(text, start.end(), min(limit, start.end() + MAX_KEY_CHARS))
        lead = text[max(0, start.start() - 6) : start.start()]
        num_dashes = len(lead) - len(lead.rstrip(" –—-"))
        yield start.start() - num_dashes, (end or body).end()


def _disjoint(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _outside(spans: list[Span], section: Section, offset: int) -> Iterator[Section]:
    """The parts of a section, which begins at `offset` in the document, that no span covers."""
    text, position, line = section.text, 0, section.start_line
    for index in range(bisect_right(spans, offset, key=lambda span: span[1]), len(spans)):
        start, end = max(spans[index][0] - offset, 0), spans[index][1] - offset
        if start >= len(text):
            break
        yield from trimmed(replace(section, text=text[position:start], start_line=line))
        line += text.count("\n", position, end)
        position = end
    yield from trimmed(replace(section, text=text[position:], start_line=line))
