"""Finding the passages for a question: by its own words, and by the model's."""

from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate, chain, zip_longest

from ...core import Passage, Request, SurefootError, SystemMessage, ToolCall, UserMessage
from ...retrieval import MAX_QUERY_CHARS, NotesIndex
from ...tools.notes import SearchResult
from ..turn import Steps, Turn
from ..window import Prompt, brief, worked
from .quotes import title

_ASKED = "Nearest headings: {}\nQuestion: {}"
_REWORDING = [
    SystemMessage(
        "Write a search query for the question, in the language and the field of the headings. Add no topic. "
        "If it compares two things or asks two things, write one query for each, with ; between."
    ),
    *worked(
        [
            (_ASKED.format(notes, question), queries)
            for notes, question, queries in [
                ("cells: The nucleus holds", "dna vs rna", "what DNA is; what RNA is"),
                ("economy: Prices rise when", "whats gdp even for", "purpose of gross domestic product"),
                ("sea: The moon pulls on the", "¿por qué hay dos mareas al día?", "cause of two tides a day"),
                (
                    "histoire: La Révolution commence",
                    "who lost his head first",
                    "premier condamné guillotiné",
                ),
                (
                    "week3: Sorting a list",
                    "when do we hand in hw2 and is it graded",
                    "homework 2 deadline; grading",
                ),
                (
                    "bio: Ein Enzym senkt die",
                    "perché il calore ferma gli enzimi",
                    "Denaturierung von Enzymen",
                ),
            ]
        ]
    ),
]
_SEARCHED, _MOST_QUERIES, _SAMPLES = 20, 2, 2
_SAMPLE_CHARS, _QUESTION_CHARS, _QUERY_TOKENS = 90, 600, 32
_EVIDENCE_CHARS = 3200


def search(turn: Turn, query: str) -> Steps[list[Passage]]:
    """A search made for the model, and shown as its call."""
    arguments = {"query": query[:MAX_QUERY_CHARS], "k": _SEARCHED}
    result = yield from turn.call(ToolCall(name="search_notes", arguments=arguments))
    if result.failure:
        raise SurefootError(result.text)
    return SearchResult.model_validate(result.data).passages


def reworded(turn: Turn, question: str, found: Sequence[Passage]) -> Steps[list[str]]:
    """The passages found so far show the model the language and the field of the notes."""
    if not turn.aids.rewrite:
        return []
    samples = " | ".join(brief(f"{title(each)}: {each.text}", _SAMPLE_CHARS) for each in found[:_SAMPLES])
    asked = _ASKED.format(samples, brief(question, _QUESTION_CHARS))
    request = Request(max_tokens=_QUERY_TOKENS, stop=("\n",))
    reply = yield from turn.generate(
        "reword", Prompt(_REWORDING, [UserMessage(asked)], lasting=True), request
    )
    queries = dict.fromkeys(each.strip() for each in reply.text.split(";"))
    return [each for each in queries if each and each.casefold() != question.casefold()][:_MOST_QUERIES]


def search_again(
    turn: Turn, queries: Sequence[str], found: Sequence[Passage], read: Sequence[Passage] = ()
) -> Steps[list[Passage]]:
    """The best unread passage for each query and of those found, then the second best, and so on."""
    rankings = []
    for query in queries:
        rankings.append((yield from search(turn, query)))
    merged = _distinct([*read, *filter(None, chain(*zip_longest(*rankings, found)))])
    return [each for each in merged if each not in read]


def with_continuation(turn: Turn, index: NotesIndex, found: Sequence[Passage]) -> list[Passage]:
    """A list, a formula or a reason often stands just after the passage that names it."""
    return _distinct([*found[:2], *index.around(found[0], 0, 1, turn.context)[-1:], *found[2:]])


def first_of(turn: Turn, passages: Sequence[Passage], share: float = 1) -> list[Passage]:
    """As many as fill that share of the room for evidence, in their notes' order.

    The best note comes last, where a small model attends most.
    """
    sizes = list(accumulate(len(each.text) for each in passages))
    kept = passages[: max(1, bisect(sizes, share * evidence_chars(turn)))]
    paths = [each.path for each in kept]
    return sorted(kept, key=lambda each: (-paths.index(each.path), each.start_line))


def _distinct(passages: Sequence[Passage]) -> list[Passage]:
    kept: list[Passage] = []
    for passage in passages:
        if not any(passage.text.strip() in each.text for each in kept):
            kept.append(passage)
    return kept


def evidence_chars(turn: Turn) -> int:
    """Twice this still leaves a third of a small window."""
    return min(_EVIDENCE_CHARS, turn.model.context_window)
