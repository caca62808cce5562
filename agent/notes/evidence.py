"""Passages as the model reads them, and the exact quotes that can be cut from them."""

import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import Stemmer

from ...core import Answer, Citation, Passage, SurefootError, ToolCall
from ...retrieval import MAX_QUERY_CHARS, sentence_spans
from ...retrieval.words import STOP_WORDS
from ...tools.notes import SearchResult
from ..checks.figures import in_digits
from ..turn import Steps, Turn

_HESITATION = re.compile(r"\b(?:[Uu]h|[Uu]m|[Ee]rm), ")
_WORD = re.compile(r"[^\W_]+(?:\.\d+)?")
_NOT_FOUND = "I could not find that in your notes. You can ask me to answer from general knowledge."
_QUOTE_WORDS = 70
_SEARCHED_PASSAGES, _NEAREST_PASSAGES = 10, 3


@dataclass(frozen=True)
class Quote:
    passage: Passage
    start: int
    end: int

    @staticmethod
    def whole(passage: Passage) -> "Quote":
        return Quote(passage, 0, len(passage.text))

    def with_next_sentence(self) -> "Quote":
        """The reason for a statement tends to follow it in the same paragraph."""
        ends = [end for _, end in sentence_spans(self.passage.text) if end > self.end]
        longer = Quote(self.passage, self.start, ends[0]) if ends else self
        is_same_line = "\n" not in self.passage.text[self.end : longer.end]
        return longer if is_same_line and len(longer.text.split()) <= _QUOTE_WORDS else self

    def overlaps(self, other: "Quote") -> bool:
        return self.passage == other.passage and self.start < other.end and other.start < self.end

    @property
    def on_one_line(self) -> str:
        """The quote on one line, to stand inside an answer."""
        return " ".join(self.text.split())

    @property
    def text(self) -> str:
        return self.passage.text[self.start : self.end]

    @property
    def in_context(self) -> str:
        """The quote under its heading, which often names what the quote only calls "it"."""
        return _headed(self.passage, self.text, "{}: {}")

    def citation(self) -> Citation:
        passage = self.passage
        place = passage.model_dump(include=set(Citation.model_fields))
        first = min(passage.start_line + passage.text.count("\n", 0, self.start), passage.end_line)
        last = min(first + self.text.count("\n"), passage.end_line)
        return Citation(**place | {"start_line": first, "end_line": last, "quote": self.text})


def search(turn: Turn, query: str) -> Steps[list[Passage]]:
    """A search made for the model, and shown as its call."""
    arguments = {"query": query[:MAX_QUERY_CHARS], "k": _SEARCHED_PASSAGES}
    result = yield from turn.call(ToolCall(name="search_notes", arguments=arguments))
    if result.failure:
        raise SurefootError(result.text)
    return SearchResult.model_validate(result.data).passages


def not_in_notes(passages: Sequence[Passage]) -> Answer:
    nearest = list(passages[:_NEAREST_PASSAGES])
    return Answer(status="not_in_notes", answer=_NOT_FOUND, nearest=nearest)


def sentences(passages: Iterable[Passage]) -> list[Quote]:
    return [Quote(passage, *span) for passage in passages for span in _spans(passage)]


def quotes(passages: Iterable[Passage], most_sentences: int = 3) -> list[Quote]:
    """Every run of a few sentences that is short enough to show."""
    found = []
    for passage in passages:
        spans = _spans(passage)
        for first, (start, _) in enumerate(spans):
            runs = [Quote(passage, start, end) for _, end in spans[first : first + most_sentences]]
            found += [runs[0], *(run for run in runs[1:] if len(run.text.split()) <= _QUOTE_WORDS)]
    return found


def batches(passages: Sequence[Passage], characters: int) -> list[list[Passage]]:
    """Passages in rank order, in groups that each keep a prompt short."""
    groups: list[list[Passage]] = []
    for passage in passages:
        if not groups or sum(len(tidy(p.text)) for p in [*groups[-1], passage]) > characters:
            groups.append([])
        groups[-1].append(passage)
    return groups


def present(passages: Sequence[Passage]) -> str:
    """The best passage comes last, where a small model attends most."""
    return "\n\n".join(_headed(passage, passage.text, "[{}]\n{}") for passage in reversed(passages))


def tidy(text: str) -> str:
    """Without blank lines and a transcript's hesitations, which cost tokens and distract."""
    return re.sub(r"[ \t]*\n\s*", "\n", _HESITATION.sub("", text))


def as_question(text: str) -> str:
    """With a capital and a question mark, as the models saw questions in training."""
    return text[:1].upper() + text[1:] + ("" if text.endswith(("?", ".")) else "?")


@functools.lru_cache(maxsize=4096)
def content_words(text: str) -> frozenset[str]:
    words = [word for word in _WORD.findall(in_digits(text).lower()) if word not in STOP_WORDS]
    return frozenset(Stemmer.Stemmer("english").stemWords(words))


def _spans(passage: Passage) -> list[tuple[int, int]]:
    """A heading is no part of a quote, unless it is all there is."""
    spans, heading = sentence_spans(passage.text), (passage.heading or "").split(" > ")[-1]
    return [(start, end) for start, end in spans if passage.text[start:end].strip("# ") != heading] or spans


def _headed(passage: Passage, text: str, layout: str) -> str:
    return layout.format(passage.heading.split(" > ")[-1], tidy(text)) if passage.heading else tidy(text)
