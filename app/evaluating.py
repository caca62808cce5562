"""Running an eval suite on the assistant that the settings describe."""

import hashlib
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..agent import Agent, NotesPolicy, ToolLoop
from ..agent.shortlist import Shortlist
from ..core import CallContext, SurefootError
from ..evals.metrics import EvalResult
from ..evals.notes_qa import FOLLOW_UPS, NOTES_QA
from ..evals.retrieval import RETRIEVAL
from ..evals.runner import Screen, run_suite
from ..evals.spec import SUITE_OPTIONS, EvalSpec
from ..evals.suite import Setup, Suite
from ..retrieval import Embedder, NotesIndex
from ..tools.code import CodeRunner
from .assemble import build_agent, open_model
from .scope import INDEX_FOLDER, check_notes, refresh_notes
from .settings import Settings
from .state import absolute, writing_to

SUITES = [NOTES_QA, FOLLOW_UPS, RETRIEVAL]

# The data and the notes count by their content, and the rest cannot change an output.
_NOT_PROVENANCE = {"home", "notes", "api_key", "base_url", "mcp_config", "allow_tools", "record_days"}


def evaluate(settings: Settings, spec: EvalSpec, context: CallContext) -> EvalResult:
    """The spec's model and seed replace those of the settings."""
    suite = _suite(spec.suite)
    settings = settings.model_copy(update={"model": spec.model or settings.model, "seed": spec.seed})
    with ExitStack() as opened:
        setup = _setup(settings, suite, spec, opened, context)
        screen = _screen(settings, context) if spec.check_training else None
        described, logs = _provenance(settings), settings.home / "evals"
        return run_suite(
            suite, setup, described, logs, spec.limit, spec.fresh, parallel=spec.parallel, screen=screen
        )


def _setup(
    settings: Settings, suite: Suite, spec: EvalSpec, opened: ExitStack, context: CallContext
) -> Setup:
    """The agent under test gets no external tools, and an index that holds nothing but its own notes."""
    data, options = absolute(spec.data) if spec.data else None, _options(suite, spec)
    scratch = _scratch(settings, suite, data)
    model = cache(lambda: open_model(settings, context))
    base_agent = cache(
        lambda: build_agent(settings, model(), ToolLoop(shortlist=Shortlist(Embedder(settings.embedder))))
    )

    def open_notes(roots: Sequence[Path]) -> NotesIndex:
        check_notes(roots)
        return opened.enter_context(closing(NotesIndex(roots, scratch / INDEX_FOLDER, settings.embedder)))

    def open_agent(index: NotesIndex) -> Agent:
        policy = NotesPolicy(index, CodeRunner(scratch / "files"))
        agent = build_agent(settings, model(), policy)
        policy.prepare(context)
        refresh_notes(index, context)
        return agent

    return Setup(
        data, settings.notes, scratch, open_notes, open_agent, context, base_agent=base_agent, options=options
    )


def _options(suite: Suite, spec: EvalSpec) -> dict[str, Any]:
    for name in SUITE_OPTIONS:
        if getattr(spec, name) is not None and name not in suite.options:
            raise SurefootError(f"The suite {suite.name} does not take --{name}.")
    return {name: getattr(spec, name) for name in suite.options}


def _scratch(settings: Settings, suite: Suite, data: Path | None) -> Path:
    key = hashlib.sha256(ascii([data, settings.notes]).encode()).hexdigest()[:12]
    scratch = settings.home / "evals" / "scratch" / f"{suite.name}-{key}"
    with writing_to(settings.home):
        for folder in (scratch.parent.parent, scratch.parent, scratch):
            folder.mkdir(mode=0o700, exist_ok=True)
    return scratch


def _screen(settings: Settings, context: CallContext) -> Screen:
    return lambda texts: None


def _suite(name: str) -> Suite:
    for suite in SUITES:
        if suite.name == name:
            return suite
    raise SurefootError(f"There is no suite {name!r}. The suites are: {', '.join(s.name for s in SUITES)}.")


def _provenance(settings: Settings) -> dict[str, Any]:
    # Only the host and port: the rest of a URL may hold a secret.
    server = urlsplit(settings.base_url or "").netloc.rpartition("@")[2] or None
    return settings.model_dump(mode="json", exclude=_NOT_PROVENANCE) | {"server": server}
