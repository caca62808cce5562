"""Cutting a section into chunks that fit the embedder, at places that an edit elsewhere does not move."""

import hashlib
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from .document import Section
from .sentences import count_fences, sentence_spans

CHUNKING_VERSION = 2
MAX_CHUNK_CHARS = 600
_MAX_CHUNK_TOKENS = 256
_MAX_HEADING_CHARS = 160
# Special tokens, the embedder's prompt, and tokens that appear only when two pieces are joined.
_SPARE_TOKENS = 10
_WORD = re.compile(r"\S{1,24}")
_TITLE_CHARS = 80

CountTokens = Callable[[Sequence[str]], list[int]]


@dataclass(frozen=True)
class Chunk:
    text: str
    """With the white space after it, so that the chunks of a section join to the section's exact text."""
    start_line: int
    section: Section
    embedded: str
    """What the embedder reads. The file's name is no part of it, so a rename embeds nothing."""
    is_fenced: bool
    """It begins inside a Markdown code block."""

    @property
    def key(self) -> int:
        """The name of its vector, in SQLite and in FAISS."""
        return int.from_bytes(hashlib.sha256(self.embedded.encode()).digest()[:8]) >> 1


def chunk_section(section: Section, count_tokens: CountTokens, token_limit: int) -> list[Chunk]:
    text, limit = section.text, min(token_limit, _MAX_CHUNK_TOKENS)
    heading = (section.heading or "")[-_MAX_HEADING_CHARS:]
    while (heading_tokens := count_tokens([heading])[0]) > limit // 4:
        heading = heading[len(heading) // 4 + 1 :]
    budget = limit - heading_tokens - _SPARE_TOKENS
    starts = _piece_starts(text, count_tokens, budget)
    if not starts:
        return []
    pieces = [text[start:end] for start, end in pairwise([*starts, len(text)])]
    cuts = [starts[piece] for piece in _join_pieces(pieces, count_tokens(pieces), budget)]
    chunks, line, fences = [], section.start_line, 0
    for start, end in pairwise([0, *cuts[1:], len(text)]):
        body = text[start:end]
        chunks.append(
            Chunk(body, line, section, f"{heading}\n{' '.join(body.split())}".lstrip(), fences % 2 == 1)
        )
        fences += count_fences(body)
        line += body.count("\n")
    return chunks


def _piece_starts(text: str, count_tokens: CountTokens, budget: int) -> list[int]:
    """Where a chunk may begin: at each sentence, and at each word of a sentence that is too long."""
    spans = sentence_spans(text)
    tokens = count_tokens([text[start : min(end, start + MAX_CHUNK_CHARS)] for start, end in spans])
    starts: list[int] = []
    for (start, end), count in zip(spans, tokens, strict=True):
        if count <= budget and end - start <= MAX_CHUNK_CHARS:
            starts.append(start)
        else:
            starts.extend(word.start() for word in _WORD.finditer(text, start, end))
    return starts


def _join_pieces(pieces: list[str], tokens: list[int], budget: int) -> list[int]:
    """The first piece of each chunk.

    Gaps are closed weakest first, as long as the result fits. Equal gaps are ordered by a hash of the text
    around them and not by position, so adding a sentence moves only the cuts near it.
    """
    chars_before = [0, *accumulate(map(len, pieces))]
    tokens_before = [0, *accumulate(tokens)]
    previous_cut = list(range(-1, len(pieces)))
    next_cut = list(range(1, len(pieces) + 2))
    kept = [0]
    for gap in sorted(range(1, len(pieces)), key=lambda gap: _gap_strength(pieces[gap - 1], pieces[gap])):
        left, right = previous_cut[gap], next_cut[gap]
        chars = chars_before[right - 1] - chars_before[left] + len(pieces[right - 1].rstrip())
        if chars <= MAX_CHUNK_CHARS and tokens_before[right] - tokens_before[left] <= budget:
            next_cut[left], previous_cut[right] = right, left
        else:
            kept.append(gap)
    return sorted(kept)


def _gap_strength(before: str, after: str) -> tuple[int, int]:
    body = before.rstrip()
    line_breaks = min(2, before.count("\n", len(body)))
    if not line_breaks:
        strength = 1 if body[-1] in '.!?。！？"”)' else 0
    elif body[-1] == ":" or _looks_like_title(body):
        strength = 2  # A title or a lead-in belongs with what follows it.
    else:
        strength = 2 + line_breaks + _looks_like_title(after.rstrip()) * after.endswith("\n")
    return strength, zlib.crc32((before + after).encode(errors="replace"))


def _looks_like_title(line: str) -> bool:
    return len(line) <= _TITLE_CHARS and (line[0] == "#" or line[0].isupper()) and line[-1] not in ".!?,;"
