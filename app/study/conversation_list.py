"""Listing, searching and exporting saved conversations."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from ...agent.conversation import Conversation
from ...core import Place, SurefootError
from ..history.conversations import Conversations

_TITLE_CHARS = 120
_BEFORE_MATCH, _AFTER_MATCH = 25, 90


class Summary(BaseModel, frozen=True):
    id: str
    title: str
    updated: datetime
    match: str | None = None
    """The words around a search's first hit."""


class Summaries(BaseModel, frozen=True):
    conversations: list[Summary]
    has_more: bool


class _Read(NamedTuple):
    stamp: int
    summary: Summary
    text: str


class ConversationList:
    def __init__(self, conversations: Conversations) -> None:
        self._conversations = conversations
        self._read: dict[str, _Read] = {}

    def newest(self, query: str, limit: int) -> Summaries:
        """Those whose questions and answers hold every word of `query`. Damaged ones are passed over."""
        words = [re.compile(re.escape(word), re.IGNORECASE) for word in query.split()]
        # An upload is listed even if no question followed, or it could not be deleted.
        files, found = self._conversations.unstarted_uploads() | self._conversations.stored_files(), []
        self._read = {id: read for id, read in list(self._read.items()) if id in files}
        for id, file in files.items():
            with suppress(SurefootError, OSError):
                _, summary, text = self._current(id, file)
                if all(hits := [word.search(text) for word in words]):
                    found.append(summary.model_copy(update={"match": _around(hits[0]) if hits else None}))
            if len(found) > limit:
                break
        found.sort(key=lambda summary: summary.updated, reverse=True)
        return Summaries(conversations=found[:limit], has_more=len(found) > limit)

    def _current(self, id: str, file: Path) -> _Read:
        stamp = file.stat().st_mtime_ns
        if (read := self._read.get(id)) is None or read.stamp != stamp:
            conversation = self._conversations.load(id)
            first = conversation.exchanges[0].question if conversation.exchanges else file.name
            title = " ".join(first.split())[:_TITLE_CHARS]
            summary = Summary(id=id, title=title, updated=datetime.fromtimestamp(stamp / 1e9, UTC))
            text = "\n".join(f"{each.question}\n{each.answer.answer}" for each in conversation.exchanges)
            read = self._read[id] = _Read(stamp, summary, text)
        return read


def as_markdown(conversation: Conversation) -> str:
    parts = [f"# Conversation of {conversation.started.astimezone():%Y-%m-%d %H:%M}"]
    for exchange in conversation.exchanges:
        answer, (first_line, _, rest) = exchange.answer, exchange.question.partition("\n")
        parts += [f"## {first_line}", rest, answer.answer]
        if answer.agreement:
            fence = max(["``", *re.findall("`+", answer.agreement.program)], key=len) + "`"
            parts.append(f"{fence}python\n{answer.agreement.program}\n{fence}")
        parts += [_quoted(f"[{n}]", each, each.quote) for n, each in enumerate(answer.citations, 1)]
        parts += [_quoted("Nearest:", each, each.text) for each in answer.nearest]
        parts += [f"Saved: `{file}`" for file in answer.files]
    return "\n\n".join(filter(None, parts)) + "\n"


def _quoted(label: str, place: Place, text: str) -> str:
    lines = [
        f"{label} `{place.path}`{place.locator()}",
        *(f"> {line}" for line in text.strip("\n").split("\n")),
    ]
    return "\n".join(lines)


def _around(hit: re.Match[str] | None) -> str:
    assert hit
    start = max(hit.start() - _BEFORE_MATCH, 0)
    return "…" * bool(start) + " ".join(hit.string[start : hit.end() + _AFTER_MATCH].split())
