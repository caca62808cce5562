"""What a training spec trains on by default: the user's notes, or the assistant's own good runs."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence

from ...core import Agreed, CallFinished, Checked, SurefootError, ToolSpec
from ...core.storage import write_atomically
from ...training import TrainSpec
from ...training.chats import chats_of
from ..history.records import Records, Run
from ..history.sources import add_sources
from ..settings import Settings
from ..state import absolute, to_stored, writing_to

OpenTools = Callable[[], Sequence[ToolSpec]]
"""Gives the tools that recorded runs were offered."""

LESSONS_FOLDER = "lessons"
_PATH_FIELD = re.compile(r'"path": ("(?:[^"\\]|\\.)*")')


def with_data(settings: Settings, spec: TrainSpec, tools: OpenTools = tuple) -> TrainSpec:
    """The spec with all its data as absolute paths, so that it means the same later and elsewhere."""
    data = [str(absolute(path)) for path in spec.data]
    if spec.task == "pretrain" and not data:
        data = [str(path) for path in settings.notes]
    if spec.from_runs:
        data.append(_snapshot(settings, tools))
    changes = {"data": tuple(data), "from_runs": False}
    if spec.base_model and (folder := absolute(spec.base_model)).is_dir():
        changes["base_model"] = str(folder)
    return spec.model_copy(update=changes)


def _snapshot(settings: Settings, open_tools: OpenTools) -> str:
    """Records come and go, and a job must find the same data when it resumes."""
    runs = [run for run in Records(settings).newest_first() if _passed(run)]
    if not runs:
        raise SurefootError(
            "No recorded run has passed all its checks yet, so there is nothing to learn from."
        )
    tools = open_tools()
    chats = (chat for run in reversed(runs) for chat in chats_of([step.event for step in run.steps], tools))
    text = "".join(f"{chat.as_line()}\n" for chat in chats)
    file = settings.home / LESSONS_FOLDER / f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.jsonl"
    with writing_to(settings.home):
        add_sources(file.with_suffix(".json"), (source for run in runs for source in _sources(run)))
        write_atomically(file, text)
    return str(file)


def _sources(run: Run) -> Iterator[str]:
    """A prompt may quote a note without its path, and the record that has the path will expire."""
    yield f"conversations/{run.conversation_id}"
    yield from map(json.loads, _PATH_FIELD.findall(to_stored(run)))


def _passed(run: Run) -> bool:
    """It was checked, and nothing failed. After a retry, the first try would be learned too."""
    events = [step.event for step in run.steps]
    checks = [event.passed for event in events if isinstance(event, Checked)]
    checks += [each.agreement.agreed == each.agreement.sampled for each in events if isinstance(each, Agreed)]
    has_failed_call = any(
        isinstance(event, CallFinished) and event.result.failure and not event.in_rehearsal
        for event in events
    )
    return run.status == "answered" and bool(checks) and all(checks) and not has_failed_call
