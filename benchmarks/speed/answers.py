"""Whole answers: the assistant with all its checks, and plain RAG on a peer."""

import re
import time
from collections.abc import Iterator, Sequence
from itertools import islice

from engines import Engine, greedy

from surefoot.app import Assistant
from surefoot.core import Request, SystemMessage, UserMessage
from surefoot.models.engine import common_prefix
from surefoot.models.local import LocalModel
from surefoot.retrieval import NotesIndex

CONTEXT_CHARS = 3000
_INSTRUCTIONS = SystemMessage("Answer briefly from the notes. If they do not say, reply: not in the notes.")
_CITATION = re.compile(r" ?\[\d+\]")


def rag_request(index: NotesIndex, question: str) -> Request:
    context = "\n\n".join(passage.text for passage in index.search(question, 20))[:CONTEXT_CHARS]
    asked = UserMessage(f"Notes:\n{context}\n\nQuestion: {question}")
    return Request([_INSTRUCTIONS, asked])


def compare(
    assistant: Assistant, peer: Engine, model: LocalModel, questions: Sequence[str]
) -> Iterator[tuple[float, float]]:
    """The seconds of each checked answer, and of plain RAG with as many tokens. `model` only lends its template.

    The first question warms both. The peer keeps what one prompt shares with the last.
    """
    last: list[int] = []
    for number, question in enumerate(questions):
        started = time.perf_counter()
        answer = assistant.ask(question)
        own = time.perf_counter() - started
        length = len(model.renderer.encode(_CITATION.sub("", answer.answer)))
        started = time.perf_counter()
        prompt = model.renderer.encode(model.prompt(rag_request(assistant.index, question)))
        cached, last = common_prefix([last, prompt[:-1]]), prompt
        list(islice(greedy(peer, prompt, cached), length + 1))  # and its end token
        if number:
            yield own, time.perf_counter() - started
