"""Running an eval suite on the assistant that the settings describe."""

import hashlib
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..agent import Agent, NotesPolicy
from ..core import CallContext, SurefootError
from ..evals.notes_qa import FOLLOW_UPS, NOTES_QA
from ..evals.retrieval import RETRIEVAL
from ..evals.runner import EvalResult, run_suite
from ..evals.suite import Setup, Suite
from ..retrieval import NotesIndex
from ..tools.code import CodeRunner
from .assemble import build_agent, open_model
from .scope import INDEX_FOLDER, check_notes, refresh_notes
from .settings import Settings
from .state import absolute, writing_to

SUITES = [NOTES_QA, FOLLOW_UPS, RETRIEVAL]

# The data and the notes count by their content, and the rest cannot change an output.
_NOT_PROVENANCE = {"home", "notes", "api_key", "base_url", "mcp_config", "allow_tools", "record_days"}


def evaluate(
    settings: Settings,
    name: str,
    data: str | Path | None,
    limit: int | None,
    fresh: bool,
    context: CallContext,
) -> EvalResult:
    """The agent under test gets no external tools, and an index that holds nothing but its own notes."""
    suite = _suite(name)
    if not data:
        raise SurefootError(f"The suite {name} needs --data.")
    data, logs = absolute(data), settings.home / "evals"
    scratch = (
        logs / "scratch" / f"{name}-{hashlib.sha256(ascii([data, settings.notes]).encode()).hexdigest()[:12]}"
    )
    with writing_to(settings.home):
        for folder in (logs, scratch.parent, scratch):
            folder.mkdir(mode=0o700, exist_ok=True)
    model = cache(lambda: open_model(settings, context))
    with ExitStack() as opened:

        def open_notes(roots: Sequence[Path]) -> NotesIndex:
            check_notes(roots)
            return opened.enter_context(closing(NotesIndex(roots, scratch / INDEX_FOLDER, settings.embedder)))

        def open_agent(index: NotesIndex) -> Agent:
            policy = NotesPolicy(index, CodeRunner(scratch / "files"))
            agent = build_agent(settings, model(), policy)
            policy.prepare(context)
            refresh_notes(index, context)
            return agent

        setup = Setup(data, settings.notes, scratch, open_notes, open_agent, context)
        return run_suite(suite, setup, _provenance(settings), logs, limit, fresh)


def _suite(name: str) -> Suite:
    for suite in SUITES:
        if suite.name == name:
            return suite
    raise SurefootError(f"There is no suite {name!r}. The suites are: {', '.join(s.name for s in SUITES)}.")


def _provenance(settings: Settings) -> dict[str, Any]:
    # Only the host and port: the rest of a URL may hold a secret.
    server = urlsplit(settings.base_url or "").netloc.rpartition("@")[2] or None
    return settings.model_dump(mode="json", exclude=_NOT_PROVENANCE) | {"server": server}
