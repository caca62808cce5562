"""SRT and WebVTT captions, joined into sections of a few sentences."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from ..document import Section, Unreadable
from .decoding import decode
from .extract import Extract, one_line

SECTION_CHARS = 250
SECTION_SECONDS = 15
"""Past either, a section ends with its sentence, or at once if the captions have no punctuation."""

_LONGEST_SENTENCE = 3  # In sections' lengths.
_MAX_OVERLAP_WORDS = 100
_TIMING = re.compile(r"\s*(?:(\d{1,3}):)?(\d{1,2}):(\d{1,2})(?:[.,:]\d+)?\s*--?>")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
_TAG = re.compile(r"</?(?:[biucv]|font|lang|ruby|rt)(?:[.\s][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bMrs)(?<!\b\w)(?<!\.)[.!?][\"'”’)]?$|[。！？]$")


@dataclass(frozen=True)
class _Cue:
    seconds: int
    line: int
    speaker: str | None
    words: list[str]


def read_subtitles(path: Path, extract: Extract) -> None:
    """Each section is one line, numbered as the line of the file on which its first cue's text begins."""
    text = decode(path.read_bytes())
    cues = list(_cues(text.split("\n")))
    if not cues and text.strip() and not text.startswith("WEBVTT"):
        raise Unreadable("no timed captions in it")
    extract.sections += _sections(_without_repeats([cue for cue in cues if cue.words]))


def _cues(lines: list[str]) -> Iterator[_Cue]:
    timings = [(number, match) for number, line in enumerate(lines) if (match := _TIMING.match(line))]
    ends = [number for number, _ in timings[1:]] + [len(lines)]
    for (number, timing), end in zip(timings, ends, strict=False):
        body = lines[number + 1 : end]
        # The line above the next timing is that cue's number or name.
        if end < len(lines) and body and (body[-1].strip().isdecimal() or body[-2:-1] == [""]):
            body.pop()
        blocks = "\n".join(body).split("\n\n")
        text = " ".join(block for block in blocks if not re.match(r"\n*(NOTE|STYLE|REGION)(\s|$)", block))
        hours, minutes, seconds = (int(part or 0) for part in timing.groups())
        start = 3600 * hours + 60 * minutes + seconds
        parts = [None, *_VOICE.split(text)]
        for speaker, speech in zip(parts[::2], parts[1::2], strict=True):
            words = one_line(html.unescape(_TAG.sub("", speech or ""))).split()
            yield _Cue(start, number + 2, speaker and one_line(speaker), words)


def _without_repeats(cues: list[_Cue]) -> list[_Cue]:
    """Rolling captions begin with the end of the cue before. In others, a repeated word was said twice."""
    overlaps = [0] + [_overlap(before.words, after.words) for before, after in pairwise(cues)]
    if 2 * sum(map(bool, overlaps)) < len(cues):
        overlaps = [overlap if overlap > 3 else 0 for overlap in overlaps]
    return [replace(cue, words=cue.words[overlap:]) for cue, overlap in zip(cues, overlaps, strict=False)]


def _overlap(before: list[str], after: list[str]) -> int:
    longest = min(len(before), len(after), _MAX_OVERLAP_WORDS)
    return next((size for size in range(longest, 0, -1) if before[-size:] == after[:size]), 0)


def _sections(cues: list[_Cue]) -> Iterator[Section]:
    num_sentences = sum(bool(_SENTENCE_END.search(word)) for cue in cues for word in cue.words)
    patience = _LONGEST_SENTENCE if 20 * num_sentences > len(cues) else 1
    words: list[str] = []
    first, speaker, num_chars = None, None, 0
    for cue in cues:
        for position, word in enumerate(cue.words):
            if first and cue.line > first.line:
                length = max(num_chars / SECTION_CHARS, (cue.seconds - first.seconds) / SECTION_SECONDS)
                if (length >= 1 and _SENTENCE_END.search(words[-1])) or (length >= patience and not position):
                    yield _section(first, words)
                    first, speaker, words, num_chars = None, None, [], 0
            if cue.speaker and cue.speaker != speaker:
                words.append(f"{cue.speaker}:")
            first, speaker = first or cue, cue.speaker
            words.append(word)
            num_chars += len(word) + 1
    if first:
        yield _section(first, words)


def _section(first: _Cue, words: list[str]) -> Section:
    minutes, seconds = divmod(first.seconds, 60)
    hours, minutes = divmod(minutes, 60)
    timestamp = f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
    return Section(" ".join(words), first.line, timestamp=timestamp)
