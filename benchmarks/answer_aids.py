"""What each aid gives: the notes-qa suite with every aid on, and then with some off.

Decoding is greedy, so a prompt that was seen before gets its earlier reply without being run again. Only the
first row's time is therefore a true one.

Usage: python benchmarks/answer_aids.py QUESTIONS.jsonl NOTES WORK_FOLDER [AID[,AID]...]...
"""

import sys
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Any

from surefoot.agent import Agent, Aids, NotesPolicy
from surefoot.core import CallContext, Choice, Model, Reply, Request, Session
from surefoot.evals.runner import run_suite
from surefoot.evals.suite import Setup
from surefoot.evals.suites.notes_qa import NOTES_QA
from surefoot.models import load_model
from surefoot.retrieval import NotesIndex
from surefoot.tools.code import CodeRunner

COLUMNS = ("right", "right_unanswerable", "answered_wrongly")


class RememberingSession:
    def __init__(self, session: Session, memory: dict[str, Any]) -> None:
        self._session, self._memory = session, memory

    def stream(self, request: Request, context: CallContext) -> Generator[str, None, Reply]:
        if repr(request) not in self._memory:
            self._memory[repr(request)] = yield from self._session.stream(request, context)
        return self._memory[repr(request)]

    def choose(self, request: Request, options: Sequence[str], context: CallContext) -> Choice:
        if (key := repr((request, options))) not in self._memory:
            self._memory[key] = self._session.choose(request, options, context)
        return self._memory[key]


class RememberingModel:
    def __init__(self, model: Model) -> None:
        self._model, self._memory = model, {}
        self.name, self.context_window = model.name, model.context_window
        self.batch_size = 1
        self.knows_when_to_call, self.count_tokens = model.knows_when_to_call, model.count_tokens

    def open_session(self) -> RememberingSession:
        return RememberingSession(self._model.open_session(), self._memory)


def main(questions: str, notes: str, work: str, *rows: str) -> None:
    model, folder = RememberingModel(load_model()), Path(work)
    folder.mkdir(parents=True, exist_ok=True)
    print("| Aids off | Right | Unanswerable refused | Answered wrongly |\n|---|---|---|---|")
    for off in ["", *rows]:
        aids = Aids.without(off.split(",") if off else [])

        def open_agent(index: NotesIndex, aids: Aids = aids) -> Agent:
            policy = NotesPolicy(index, CodeRunner(folder / "files"))
            policy.prepare(CallContext())
            index.refresh()
            return Agent(model, policy=policy, aids=aids)

        def open_notes(roots: Sequence[Path]) -> NotesIndex:
            return NotesIndex(roots, folder / "index")

        setup = Setup(Path(questions), [Path(notes)], folder, open_notes, open_agent, CallContext())
        result = run_suite(NOTES_QA, setup, {"model": model.name, "without": off}, folder, fresh=True)
        counts = (result.metrics[name] for name in COLUMNS)
        print(f"| {off or 'none'} |", *(f"{round(c.value * c.n)}/{c.n} |" for c in counts), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
