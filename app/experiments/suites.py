"""Running an eval suite on the assistant that the settings describe."""

import hashlib
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ...agent import Agent, NotesPolicy, Planner
from ...agent.shortlist import Shortlist
from ...core import CallContext, SurefootError
from ...core.plots import Plot, draw
from ...core.storage import write_atomically
from ...evals.custom import CUSTOM
from ...evals.metrics import EvalResult
from ...evals.runner import Screen, load_samples, run_suite
from ...evals.spec import SUITE_OPTIONS, EvalSpec
from ...evals.suite import Setup, Suite
from ...evals.suites.agent_tasks import TASKS
from ...evals.suites.bfcl import BFCL
from ...evals.suites.calculator import Taught, calculator_suite
from ...evals.suites.clapnq import CLAPNQ
from ...evals.suites.delegation import delegation_suite
from ...evals.suites.gsm8k import GSM8K
from ...evals.suites.notes_qa import FOLLOW_UPS, NOTES_QA, STUDY_QA
from ...evals.suites.patterns import ARITHMETIC, PATTERNS
from ...evals.suites.reliability import RELIABILITY
from ...evals.suites.retrieval import RETRIEVAL
from ...evals.sweeps import Sweep
from ...evals.tasks import load_task
from ...retrieval import Embedder, NotesIndex
from ...retrieval.data_files import CSV_SUFFIXES
from ...tools.code import CodeRunner
from ...training.data.phrasings import EXPRESSIONS, OPENINGS, REQUESTS, is_held_out
from ..agents.builder import build_agent, open_model
from ..scope import check_notes, pack_embedder, refresh_notes
from ..settings import Settings
from ..state import INDEX_FOLDER, absolute, writing_to
from .throwaway import sub_agent_under_test

CALCULATOR = calculator_suite(
    Taught({EXPRESSIONS[name]: wordings for name, wordings in REQUESTS.items()}, OPENINGS, is_held_out)
)
DELEGATION = delegation_suite(sub_agent_under_test)
SUITES = [
    NOTES_QA,
    STUDY_QA,
    FOLLOW_UPS,
    CLAPNQ,
    RETRIEVAL,
    TASKS,
    RELIABILITY,
    BFCL,
    GSM8K,
    CALCULATOR,
    DELEGATION,
    PATTERNS,
    ARITHMETIC,
    CUSTOM,
]

# The data and the notes count by their content, and the rest cannot change an output.
_NOT_PROVENANCE = {"home", "notes", "api_key", "base_url", "mcp_config", "allow_tools", "record_days"}
_NOT_PROVENANCE |= {name for name in Settings.model_fields if name.startswith("job_")}


def check(settings: Settings, spec: EvalSpec) -> None:
    """Refuses all that can be known to be wrong before any work. It runs no Python task."""
    if Path(spec.suite).suffix != ".py":
        suite, data = _suite_and_data(spec)
        load_samples(suite, data, _options(suite, spec), spec.limit)


def uses_notes(spec: EvalSpec) -> bool:
    return Path(spec.suite).suffix == ".py" or _suite_and_data(spec)[0].uses_notes


def evaluate(settings: Settings, spec: EvalSpec, context: CallContext) -> EvalResult:
    """The spec's model and seed replace those of the settings."""
    suite, data = _suite_and_data(spec)
    notes = settings.notes if uses_notes(spec) else ()
    settings = settings.model_copy(
        update={"model": spec.model or settings.model, "seed": spec.seed, "notes": notes}
    )
    with ExitStack() as opened:
        setup = _setup(settings, suite, data, _options(suite, spec), opened, context)
        screen = _screen(settings, context) if spec.check_training else None
        described, logs = _provenance(settings, spec), settings.home / "evals"
        result = run_suite(
            suite, setup, described, logs, spec.limit, spec.fresh, parallel=spec.parallel, screen=screen
        )
    if not (plots := sweep_plots(spec, result)):
        return result
    with writing_to(settings.home):
        write_atomically(picture := result.log.with_suffix(".png"), draw(plots))
    return result.model_copy(update={"picture": picture})


def sweep_plots(spec: EvalSpec, result: EvalResult) -> list[Plot]:
    return sweep.plots(result.metrics) if (sweep := Sweep.of(dict(spec))) else []


def _setup(
    settings: Settings,
    suite: Suite,
    data: Path | None,
    options: dict[str, Any],
    opened: ExitStack,
    context: CallContext,
) -> Setup:
    """The agent under test gets no external tools, and an index that holds nothing but its own notes."""
    scratch = _scratch(settings, suite, data)
    model = cache(lambda: open_model(settings, context))
    base_agent = cache(
        lambda: build_agent(settings, model(), Planner(shortlist=Shortlist(Embedder(settings.embedder))))
    )

    def open_notes(roots: Sequence[Path]) -> NotesIndex:
        check_notes(roots)
        index = NotesIndex(roots, scratch / INDEX_FOLDER, settings.embedder, accelerate=pack_embedder)
        return opened.enter_context(closing(index))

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
    from ..contamination import screen_training_data  # It brings scipy, which listing suites does not need.

    return lambda texts, unchecked: (
        None if settings.base_url else screen_training_data(settings.model, texts, unchecked, context)
    )


def _suite_and_data(spec: EvalSpec) -> tuple[Suite, Path | None]:
    suite, data = _named(spec)
    return sweep.over(suite) if (sweep := Sweep.of(dict(spec))) else suite, data


def _named(spec: EvalSpec) -> tuple[Suite, Path | None]:
    data, suffix = absolute(spec.data) if spec.data else None, Path(spec.suite).suffix
    if suffix == ".py":
        return load_task(absolute(spec.suite)), data
    if suffix.lower() in (".jsonl", ".ndjson", ".json", *CSV_SUFFIXES):
        if data:
            raise SurefootError(f"{spec.suite} is the data already, so leave --data out.")
        return CUSTOM, absolute(spec.suite)
    if suite := next((suite for suite in SUITES if suite.name == spec.suite), None):
        return suite, data
    names = ", ".join(suite.name for suite in SUITES)
    raise SurefootError(
        f"There is no suite {spec.suite!r}. Give a .jsonl, .csv or .py file, or one of: {names}."
    )


def _provenance(settings: Settings, spec: EvalSpec) -> dict[str, Any]:
    described = settings.model_dump(mode="json", exclude=_NOT_PROVENANCE)
    # Only the host and port: the rest of a URL may hold a secret.
    described["server"] = urlsplit(settings.base_url or "").netloc.rpartition("@")[2] or None
    # A checkpoint that trains on, or a task that is edited, keeps its name but must not resume an old run.
    if weights := list(absolute(settings.model).glob("*.safetensors")):
        described["weights_written"] = max(file.stat().st_mtime_ns for file in weights)
    if spec.suite.endswith(".py"):
        described["task_hash"] = hashlib.sha256(absolute(spec.suite).read_bytes()).hexdigest()
    return described
