"""Whole answers on notes-qa: the assistant, and plain RAG on a peer."""

import statistics
import time
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

from engines import Engine, greedy

from surefoot.agent import Agent, NotesPolicy
from surefoot.core import Answer, CallContext, Request, SystemMessage, UserMessage
from surefoot.evals.suite import Sample
from surefoot.evals.suites.notes_qa import Label, is_right
from surefoot.models.engine import common_prefix
from surefoot.models.local import LocalModel
from surefoot.retrieval import NotesIndex
from surefoot.tools.code import CodeRunner

CONTEXT_CHARS, ANSWER_TOKENS = 3000, 64
_REFUSAL = "not in the notes"
_INSTRUCTIONS = SystemMessage(f"Answer briefly from the notes. If they do not say, reply: {_REFUSAL}.")

Answerer = Callable[[str], Answer]


def rag_request(index: NotesIndex, question: str) -> Request:
    context = "\n\n".join(passage.text for passage in index.search(question, 20))[:CONTEXT_CHARS]
    asked = UserMessage(f"Notes:\n{context}\n\nQuestion: {question}")
    return Request([_INSTRUCTIONS, asked], max_tokens=ANSWER_TOKENS)


def plain_rag(engine: Engine, model: LocalModel, index: NotesIndex) -> Answerer:
    """`model` only lends its template. The engine keeps what one prompt shares with the last."""
    last: list[int] = []

    def answer(question: str) -> Answer:
        prompt, tokens = model.renderer.encode(model.prompt(rag_request(index, question))), []
        cached, last[:] = common_prefix([last, prompt[:-1]]), prompt
        for token, _ in islice(greedy(engine, prompt, cached), ANSWER_TOKENS):
            if token in model.end_tokens:
                break
            tokens.append(token)
        text = model.renderer.tokenizer.decode(tokens)
        return Answer(status="not_in_notes" if _REFUSAL in text.lower() else "answered", answer=text)

    return answer


def assistant(model: LocalModel, index: NotesIndex, work: Path) -> Answerer:
    policy = NotesPolicy(index, CodeRunner(work / "files"))
    policy.warm_up(CallContext())
    return Agent(model, policy=policy).run


def timed(answerers: Sequence[Answerer], samples: Sequence[Sample]) -> list[tuple[float, int]]:
    """For each, the median seconds and how many are right. They take turns, after a question that warms them."""
    for answer in answerers:
        answer("What are these notes about?")
    rows = [[_attempt(answer, sample) for answer in answerers] for sample in samples]
    return [
        (statistics.median(seconds for seconds, _ in column), sum(right for _, right in column))
        for column in zip(*rows, strict=True)
    ]


def _attempt(answer: Answerer, sample: Sample) -> tuple[float, bool]:
    started = time.perf_counter()
    given = answer(sample.input["turns"][0])
    return time.perf_counter() - started, is_right(Label.model_validate(sample.target), given)
