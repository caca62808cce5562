"""A user's own suite, written in Python."""

import re
import sys
import traceback
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from ..core import SurefootError, Toolset
from ..retrieval.data_files import Row, read_rows
from .custom import CUSTOM, INPUT_FIELDS, samples_of, solver_with
from .suite import Suite

_MODULE = "_surefoot_task"


def task(
    name: str,
    items: Iterable[Mapping[str, Any]],
    *,
    tools: Sequence[Toolset] = (),
    scorers: Sequence[str] | None = None,
    **agent_options: Any,
) -> Suite:
    """A suite of `items`, shaped as the lines of a data file, put to an agent with these tools and options."""
    rows, default = [Row(Path(name), n, n, dict(item)) for n, item in enumerate(items, 1)], scorers
    return replace(
        CUSTOM,
        name=name,
        load=lambda data, scorers: samples_of(
            read_rows(data, INPUT_FIELDS) if data else rows, scorers or default
        ),
        solver=solver_with(lambda setup: setup.new_agent(tools, **agent_options)),
        needs_data=False,
        batches=not tools,  # a user's tools may not be safe to call from several threads
    )


def run_file(file: Path) -> dict[str, Any]:
    """The names that it defines. It stays loaded, since its annotations are read later."""
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = str(file)
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)
        ]
        line = error.lineno if isinstance(error, SyntaxError) and not lines else next(reversed(lines), None)
        raise SurefootError(
            f"{file}{f', line {line}' if line else ''}: {type(error).__name__}: {error}"
        ) from None
    return vars(module)


def load_task(file: Path) -> Suite:
    """Runs the file, which must set `SUITE`."""
    if not isinstance(suite := run_file(file).get("SUITE"), Suite):
        raise SurefootError(f"{file} must set SUITE to a Suite, such as one from surefoot.evals.tasks.task.")
    if not re.fullmatch(r"\w[\w.-]{0,79}", suite.name):
        raise SurefootError(
            f"{file}: a suite's name is letters, digits, dots and dashes, and not {suite.name!r}."
        )
    return suite
