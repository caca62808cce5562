"""Holding a reply against the passages of a search for something numbered, such as room 51.

Such a search also finds the neighbours, and a small model gives their figures, or the number that it asked for.
"""

from contextlib import suppress

from pydantic import ValidationError

from ..core import Checked, SystemMessage, ToolCall, UserMessage
from ..retrieval import sentence_spans
from ..retrieval.words import query_terms
from ..tools.notes import SearchResult
from .figures import free_figures, is_figure, new_figures
from .fitting import Prompt
from .turn import Steps, Turn

_INSTRUCTIONS = [SystemMessage("Copy the one sentence of the notes that answers the request.")]
_MAX_SENTENCES, _SENTENCE_CHARS = 8, 300
# A reply with this many words of its own from the passages is an answer in words, and no mere lookup.
_WORDS_OF_AN_ANSWER = 3
# How much likelier the best passage of the search is to hold the answer than any other.
_FIRST_ODDS = 4


def widened(call: ToolCall, request: str) -> ToolCall:
    """A search of the notes for a bare figure would find all that has that number, so the request is added."""
    if call.name != "search_notes" or not is_figure(query := str(call.arguments.get("query", ""))):
        return call
    return call.model_copy(update={"arguments": call.arguments | {"query": f"{query}\n{request}"}})


def better_quote(turn: Turn, reply: str) -> Steps[str | None]:
    """The sentence to show in place of a reply that misread the last search. The model picks it."""
    call, result = turn.results[-1]
    query, sentences = str(call.arguments.get("query", "")).partition("\n")[0], {}
    with suppress(ValidationError):  # the result of another kind of tool
        sentences = _keyed_sentences(SearchResult.model_validate(result.data), query)
    given = f"{turn.question} {query}"
    stated = new_figures(reply, given)
    own_words = set(query_terms(reply)) - set(query_terms(given))
    if not sentences or (
        not stated and sum(word in result.text.lower() for word in own_words) >= _WORDS_OF_AN_ANSWER
    ):
        return None
    topic = {term for term in query_terms(given) if term.isalpha()}
    on_topic = [line for line in sentences if topic.intersection(query_terms(line))] or list(sentences)
    asked = "\n".join(["Notes:", *on_topic, "", f"Request ({query}): {turn.question}"])
    choice = yield from turn.choose("quote", Prompt(_INSTRUCTIONS, [UserMessage(asked)]), on_topic)
    first = sentences[on_topic[0]]
    best = max(
        on_topic, key=lambda line: choice.probabilities[line] * _FIRST_ODDS ** (sentences[line] == first)
    )
    is_read_well = bool(set(stated) & set(free_figures(sentences[best])))
    yield Checked("support", is_read_well, "" if is_read_well else f"the notes say: {best}")
    return None if is_read_well else best


def _keyed_sentences(found: SearchResult, query: str) -> dict[str, str]:
    """Each sentence that holds the query's figures and another, with the text of its passage."""
    keys = set(free_figures(query))
    sentences = [
        (line.strip(), passage.text)
        for passage in (found.passages if keys else [])
        for start, end in sentence_spans(passage.text)
        for line in passage.text[start:end].splitlines()
        if len(line) <= _SENTENCE_CHARS and keys < set(free_figures(line))
    ]
    return dict(sentences[:_MAX_SENTENCES])
