"""What `surefoot serve` offers, and the configuration that lets an MCP client start it."""

import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import BaseModel, Field

from ..agent.experiments import Report
from ..core import Answer, CallContext, Event, Finished, SurefootError, ToolResult, Toolset, Waiting
from ..retrieval import NotesIndex
from ..servers.pending import Interim
from ..tools import Toolbox, tool
from ..tools.calculator import calculate
from ..tools.jobs import job_tools
from ..tools.notes import notes_tools
from .agents.builder import open_code_runner
from .assemble import Assistant
from .experiments.queues import open_capped_jobs
from .scope import open_notes
from .settings import Settings
from .state import absolute, absolute_if_folder

A = TypeVar("A", bound=Answer)

PARTS = ("notes", "calculator", "code", "jobs", "assistant")
_SLOW_PARTS = {"notes", "jobs", "assistant"}
# A wait for a job ends this far into a call's time, so that the reply is the job itself.
_JOB_WAIT_SHARE = 0.9

_PASSED_ON = re.compile(r"(SUREFOOT|HF)_\w+|XDG_(DATA|CACHE)_HOME")
_SECRET_NAME = re.compile(r".*_(TOKEN|KEY|SECRET|PASSWORD)")
_URL_WITH_SECRET = re.compile(r"://[^/]*@|://.*\?")
_PATH_NAME = re.compile(r".*_(HOME|CACHE|PATH|CONFIG|NOTES|FOLDERS)")


@dataclass(frozen=True)
class Offer:
    tools: Toolset
    notes: NotesIndex | None
    reply_seconds: float | None


class Launch(BaseModel, frozen=True):
    """One entry of a client's `mcpServers`."""

    type: str = "stdio"
    command: str
    args: list[str]
    env: dict[str, str]


class ClientFile(NamedTuple):
    key: str
    place: str


CLIENTS = {
    "claude-desktop": ClientFile("mcpServers", "claude_desktop_config.json (Settings > Developer)"),
    "claude-code": ClientFile("mcpServers", ".mcp.json in your project"),
    "cursor": ClientFile("mcpServers", "~/.cursor/mcp.json"),
    "vscode": ClientFile("servers", ".vscode/mcp.json in your project"),
}


@contextmanager
def open_parts(
    settings: Settings, parts: Sequence[str] = (), reply_seconds: float | None = None
) -> Iterator[Offer]:
    """The named parts, or all of them. Nothing is loaded or indexed until a call needs it."""
    parts = _checked_parts(settings, parts)
    with ExitStack() as cleanup:
        assistant = None
        if {"assistant", "jobs"} & {*parts}:
            assistant = cleanup.enter_context(Assistant(settings, may_delegate="jobs" in parts))
        notes = None
        toolsets: list[Toolset] = []
        if "notes" in parts:
            notes = assistant.index if assistant else cleanup.enter_context(closing(open_notes(settings)))
            toolsets.append(notes_tools(notes))
        if "calculator" in parts:
            toolsets.append(calculate)
        if "code" in parts:
            toolsets.append(open_code_runner(settings))
        if assistant and "jobs" in parts:
            jobs = job_tools(open_capped_jobs(settings))
            toolsets.append(ShortWaits(jobs, reply_seconds * _JOB_WAIT_SHARE) if reply_seconds else jobs)
            toolsets.append(delegate_tool(assistant))
        if assistant and "assistant" in parts:
            toolsets.append(ask_tool(assistant))
        yield Offer(Toolbox(*toolsets), notes, reply_seconds if _SLOW_PARTS & {*parts} else None)


class ShortWaits(Toolbox):
    """Job tools whose `wait_seconds` is cut to what a client will sit through."""

    def __init__(self, jobs: Toolset, seconds: float) -> None:
        super().__init__(jobs)
        self._seconds = seconds

    def call_tool(
        self, name: str, arguments: Mapping[str, Any], context: CallContext | None = None
    ) -> ToolResult:
        if isinstance(asked := arguments.get("wait_seconds"), int | float) and asked > self._seconds:
            arguments = {**arguments, "wait_seconds": self._seconds}
        return super().call_tool(name, arguments, context)


def ask_tool(assistant: Assistant) -> Toolset:
    settings = assistant.settings
    # Nobody can approve a call here, so only external tools that the settings allow will run.
    calls_out = bool(settings.mcp_config and settings.allow_tools)

    @tool(destructive=calls_out, open_world=calls_out or settings.base_url is not None)
    def ask(
        question: str,
        conversation_id: Annotated[
            str | None, Field(description="From an earlier answer, to ask a follow-up")
        ] = None,
        *,
        context: CallContext,
    ) -> Answer:
        """Ask the user's notes assistant one question. It searches the notes, calculates if it must, and
        answers with exact quotes. The status is not_in_notes if they lack the answer. It can be slow."""
        return _answer(assistant.stream(question, conversation_id, context), Answer, context)

    return ask


def delegate_tool(assistant: Assistant) -> Toolset:
    @tool(open_world=assistant.settings.base_url is not None)
    def delegate(
        task: Annotated[str, Field(description="The whole request, in plain words")],
        confirmed: Annotated[bool, Field(description="The user has agreed to the time estimate")] = False,
        wait: Annotated[bool, Field(description="If false, return as soon as the jobs have started")] = True,
        *,
        context: CallContext,
    ) -> Report:
        """Have a sub-agent train small models on the user's notes, compare settings, evaluate, or look after
        those jobs. It returns a report whose figures come from the jobs' records. Long work is not started
        until it is confirmed: the reason is then unconfirmed, and the answer gives a time estimate."""
        run = assistant.stream_delegated(task, None, context, (lambda _: True) if confirmed else None)
        return _answer(run, Report, context, wait)

    return delegate


def _answer(run: Generator[Event, None, None], shape: type[A], context: CallContext, wait: bool = True) -> A:
    """A run's answer. Until then the server is told what to reply if the call must be left running."""

    def offer(task: str, so_far: Answer) -> None:
        def result(how_to_pick_up: str) -> A:
            text = f"{so_far.answer}\n{how_to_pick_up}".lstrip()
            changes = {"status": "stopped", "reason": "still_running", "answer": text}
            return shape.model_validate(dict(so_far) | changes)

        context.on_progress(Interim(task, result=result))

    offer("Starting", Answer(status="stopped", answer=""))
    with closing(run):
        for event in run:
            if isinstance(event, Finished) or (isinstance(event, Waiting) and not wait):
                return shape.model_validate(event.answer)
            if isinstance(event, Waiting):
                offer("Waiting for the jobs", event.answer)
    raise AssertionError("every run ends with Finished")


def launch_config(settings: Settings, parts: Sequence[str], options: Mapping[str, Sequence[str]]) -> Launch:
    """How to start this installation from any folder, with a client's bare environment.

    `options` holds the values of each option of `serve`, such as `{"--notes": ["notes"]}`.
    """
    _checked_parts(settings, parts)
    args = ["serve", *parts]
    for option, values in options.items():
        for value in values:
            args += [option, str(absolute(value)) if option == "--notes" else absolute_if_folder(value)]
    env = {
        name: _variable_for_client(name, value)
        for name, value in sorted(os.environ.items())
        if value and _PASSED_ON.fullmatch(name) and name not in secret_variables()
    }
    return Launch(command=_own_command(), args=args, env=env)


def secret_variables() -> list[str]:
    """Those that a client's config would get, but for what they may hold."""
    return [
        name
        for name, value in sorted(os.environ.items())
        if _PASSED_ON.fullmatch(name) and (_SECRET_NAME.fullmatch(name) or _URL_WITH_SECRET.search(value))
    ]


def _checked_parts(settings: Settings, parts: Sequence[str]) -> Sequence[str]:
    for part in parts:
        if part not in PARTS:
            raise SurefootError(f"There is no part {part!r} to serve. The parts are {', '.join(PARTS)}.")
    parts = parts or PARTS
    if {"notes", "jobs", "assistant"} & {*parts}:
        for root in settings.notes:
            if not root.exists():
                raise SurefootError(f"No notes at {root}: it does not exist.")
    return parts


def _variable_for_client(name: str, value: str) -> str:
    if _PATH_NAME.fullmatch(name):
        return os.pathsep.join(
            str(absolute(path.strip())) for path in value.split(os.pathsep) if path.strip()
        )
    return absolute_if_folder(value) if name in ("SUREFOOT_MODEL", "SUREFOOT_EMBEDDER") else value


def _own_command() -> str:
    folders = [sysconfig.get_path("scripts"), str(Path(sys.argv[0]).parent), *os.get_exec_path()]
    if (command := shutil.which("surefoot", path=os.pathsep.join(folders))) is None:
        raise SurefootError("The surefoot command is not installed, so no client could start it.")
    return str(Path(command).absolute())
