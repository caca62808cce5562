"""What a training spec trains on by default: the user's notes, or the assistant's own good runs."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence

from ...core import SurefootError, ToolSpec
from ...core.storage import write_atomically
from ...models.names import SMALL_MODEL
from ...training import TrainSpec
from ...training.data.lessons import lessons_of, sound_steps
from ...training.spec import TEXT_KINDS
from ..checkpoint_names import checkpoint_named
from ..history.records import Records, Run
from ..history.sources import add_sources
from ..settings import Settings
from ..state import absolute, absolute_if_folder, to_stored, writing_to

OpenTools = Callable[[], Sequence[ToolSpec]]
"""Gives the tools that recorded runs were offered."""

LESSONS_FOLDER = "lessons"
_PATH_FIELD = re.compile(r'"path": ("(?:[^"\\]|\\.)*")')


def with_data(settings: Settings, spec: TrainSpec, tools: OpenTools = tuple) -> TrainSpec:
    """The spec with all its data as absolute paths, so that it means the same later and elsewhere."""
    data = [str(absolute(path)) for path in spec.data]
    if spec.kind in TEXT_KINDS and not data:
        data = [str(path) for path in settings.notes]
    if spec.from_runs:
        data.append(_snapshot(settings, tools))
    changes = {"data": tuple(data), "from_runs": False}
    if base := spec.base_model or (SMALL_MODEL if spec.from_runs else None):
        changes["base_model"] = absolute_if_folder(checkpoint_named(settings.home, base))
    return spec.model_copy(update=changes)


def _snapshot(settings: Settings, open_tools: OpenTools) -> str:
    """Records come and go, and a job must find the same data when it resumes."""
    answered = (run for run in Records(settings).newest_first() if run.status == "answered")
    runs = [(run, steps) for run in answered if (steps := sound_steps([step.event for step in run.steps]))]
    if not runs:
        raise SurefootError(
            "No recorded run has passed all its checks yet, so there is nothing to learn from."
        )
    chats = lessons_of((step for _, steps in reversed(runs) for step in steps), open_tools())
    text = "".join(f"{chat.as_line()}\n" for chat in chats)
    file = settings.home / LESSONS_FOLDER / f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.jsonl"
    with writing_to(settings.home):
        add_sources(file.with_suffix(".json"), (source for run, _ in runs for source in _sources(run)))
        write_atomically(file, text)
    return str(file)


def _sources(run: Run) -> Iterator[str]:
    """A prompt may quote a note without its path, and the record that has the path will expire."""
    yield f"conversations/{run.conversation_id}"
    yield from map(json.loads, _PATH_FIELD.findall(to_stored(run)))
