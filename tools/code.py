"""`run_python`: runs code in the sandbox, with the user's attached files, and brings back what it writes."""

import re
import textwrap
import threading
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from ..core import CallContext, SurefootError, ToolError, ToolResult, ToolSpec
from ..core.scratch import remove_abandoned
from ..retrieval.readers.formats import is_key_file
from ..retrieval.readers.withheld import holds_key
from .function import Tool
from .sandbox import (
    ConfinementStatus,
    LimitName,
    Limits,
    Workspace,
    add_font_list,
    confinement_status,
    run_with_functions,
)
from .sandbox.process import without_calls
from .sandbox.workspace import printable

__all__ = ["CodeResult", "CodeRunner", "ConfinementStatus", "Limits", "confinement_status"]

MAX_CODE_CHARACTERS = 200_000
_Python = Annotated[str, Field(json_schema_extra={"contentMediaType": "text/x-python"})]
_SHOWN_STDOUT, _SHOWN_STDERR, _SHOWN_NAMES = 2000, 800, 300  # characters that the model reads
_FENCED = re.compile(r"\s*```(?:[\w+-]*[ \t]*\r?\n)?(.*?)(?:```\s*)?", re.DOTALL)
_NOTEBOOK_MAGIC = re.compile(r"^%matplotlib\b.*", re.MULTILINE)


class CodeResult(BaseModel, frozen=True):
    stdout: str
    stderr: str
    exit_code: int
    files: list[str]
    limit: LimitName | None = None


class CodeRunner:
    """A toolset of one tool. Calls share nothing but the attachments, and may run from many threads."""

    def __init__(self, output_folder: Path, limits: Limits | None = None) -> None:
        self.output_folder = Path(output_folder).expanduser().absolute()
        self.limits = limits or Limits()
        self._attachments: dict[str, Path] = {}
        self._lock = threading.Lock()
        self._tool = Tool(self.run_python, destructive=False, open_world=False)
        remove_abandoned()

    def run_python(self, code: _Python, context: CallContext | None = None) -> CodeResult:
        """Run Python code in a fresh process and return what it prints. Has numpy, pandas and matplotlib."""
        return without_calls(self.run_program(_as_script(code), (), context or CallContext()))

    def run_program(
        self, code: str, functions: Sequence[str], context: CallContext, keeps_files: bool = True
    ) -> Generator[bytes, bytes, CodeResult]:
        """Yields each call of one of the `functions`, and is sent its reply. Files not kept are only named."""
        if not (status := confinement_status()).available:
            raise ToolError(f"Code cannot be run safely here: {status.detail}.", "unavailable")
        with Workspace() as workspace:
            self._copy_attachments(workspace)
            if "matplotlib" in code:
                add_font_list(workspace, context)
            outcome = yield from run_with_functions(code, functions, workspace, self.limits, context)
            is_full = outcome.limit == "disk" or workspace.exceeds(self.limits)
            files = [] if is_full else self._copy_out(workspace) if keeps_files else workspace.written()
        return CodeResult(**vars(outcome), files=[str(path) for path in files])

    @property
    def attachments(self) -> dict[str, Path]:
        """Each attached file's name inside the sandbox, and the file that it is copied from."""
        with self._lock:
            return dict(self._attachments)

    def attach(self, path: Path | str) -> str:
        """Copy this file, as it then is, into the folder of every later call. Returns its name there."""
        given = Path(path)
        with suppress(RuntimeError):  # ~lock.csv is a name, and no user's home
            given = given.expanduser()
        source = self._attachable(given)
        with self._lock:
            name, copy = printable(given.name), 1
            while self._attachments.setdefault(name, source) != source:
                copy += 1
                name = printable(f"{given.stem}_{copy}{given.suffix}")
        return name

    def detach_all(self) -> None:
        with self._lock:
            self._attachments.clear()

    def list_tools(self) -> Sequence[ToolSpec]:
        return self._tool.list_tools()

    def call_tool(
        self, name: str, arguments: Mapping[str, Any], context: CallContext | None = None
    ) -> ToolResult:
        result = self._tool.call_tool(name, arguments, context)
        if result.data is None:
            return result
        run = CodeResult.model_validate(result.data)
        failure = "limit" if run.limit else "failed" if run.exit_code else None
        return ToolResult(text=self._describe(run), data=result.data, failure=failure)

    def _attachable(self, path: Path) -> Path:
        try:
            if not path.is_file():
                cause = "it is not a regular file" if path.exists() else "there is no such file"
            elif path.stat().st_size > self.limits.disk_bytes:
                cause = f"it is larger than {self.limits.disk_bytes / 2**20:g} MiB"
            elif any(name.startswith(".") or is_key_file(name) for name in (path.name, path.resolve().name)):
                cause = "it is a hidden or key file, which may hold secrets"
            elif holds_key(path.read_bytes().replace(b"\0", b"").decode("ascii", "replace")):
                cause = "it holds a private key"
            else:
                return path.resolve()
        except OSError as error:
            cause = str(error.strerror).lower()
        raise SurefootError(f"Cannot attach {printable(str(path))}: {cause}.")

    def _copy_attachments(self, workspace: Workspace) -> None:
        for name, source in self.attachments.items():
            try:
                workspace.copy_in(self._attachable(source), name)
            except SurefootError as error:
                with self._lock:
                    self._attachments.pop(name, None)
                raise ToolError(f"{error} It is now detached, and the code was not run.") from None

    def _copy_out(self, workspace: Workspace) -> list[Path]:
        try:
            return workspace.copy_out(self.output_folder)
        except OSError as error:
            raise ToolError(
                f"Cannot save the code's files in {self.output_folder}: {error.strerror}."
            ) from None

    def _describe(self, run: CodeResult) -> str:
        lines = [_clip(run.stdout, _SHOWN_STDOUT), _clip(run.stderr, _SHOWN_STDERR)]
        if run.limit:
            lines.append(self.limits.describe(run.limit))
        elif run.exit_code:
            lines.append(self._advice(run))
        if run.files:
            lines.append(_clip(f"Saved: {', '.join(Path(file).name for file in run.files)}", _SHOWN_NAMES))
        elif not run.exit_code and not run.stdout.strip():
            lines.append("The code printed nothing. Use print() to show the result.")
        return "\n".join(filter(None, lines))

    def _advice(self, run: CodeResult) -> str:
        error = run.stderr.rstrip().rpartition("\n")[2]
        if error.startswith("FileNotFoundError"):
            return _clip(f"Attached files: {', '.join(self.attachments) or 'none'}.", _SHOWN_NAMES)
        if error.startswith("ModuleNotFoundError"):
            return "Nothing can be installed. Use the standard library, numpy, pandas or matplotlib."
        if error.startswith(("PermissionError", "urllib.error.URLError", "socket.gaierror")):
            return "The code has no network, no other processes and no files outside its own folder."
        if error.startswith("NameError"):
            return "Each call starts fresh, so import and define all that the code uses."
        return f"Exit code {run.exit_code}."


def _as_script(code: str) -> str:
    """Accept code as it is pasted from a chat or a notebook."""
    if len(code) > MAX_CODE_CHARACTERS:
        raise ToolError(f"The code is longer than {MAX_CODE_CHARACTERS:,} characters.", "limit")
    code = code.removeprefix("\ufeff").replace("\r\n", "\n")
    if fenced := _FENCED.fullmatch(code):
        code = fenced[1]
    if code.lstrip("\n").startswith((" ", "\t")):
        code = textwrap.dedent(code).lstrip(" \t")
    if not code.strip():
        raise ToolError("The code is empty. Send Python that prints its result.", "invalid_arguments")
    return _NOTEBOOK_MAGIC.sub("", code)


def _clip(text: str, size: int) -> str:
    text = text.rstrip()
    if len(text) <= size:
        return text
    return f"{text[: size // 2]}\n[{len(text) - size} characters cut]\n{text[-(size // 2) :]}"
