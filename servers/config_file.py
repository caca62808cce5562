"""Reading the `mcpServers` JSON that Claude Desktop, Claude Code, Cursor and VS Code keep."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import json5
from pydantic import AliasChoices, BaseModel, Field, ValidationError

from ..core import SurefootError
from ..core.errors import describe_invalid
from .client import split_command
from .names import server_prefix
from .transports import Command, Url

MAX_CONFIG_BYTES = 256 * 1024
_EDITOR_FOLDERS = (".vscode", ".cursor")
_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>[^}]+?)(?::-(?P<default>[^}]*))?\}")


class ServerEntry(BaseModel, coerce_numbers_to_str=True):
    """Keys that belong to other clients, such as `autoApprove`, are ignored."""

    type: str | None = None
    command: str | None = None
    args: list[str] = []
    env: dict[str, str | bool | None] = {}
    env_file: str | None = Field(None, alias="envFile")
    cwd: str | None = None
    url: str | None = Field(None, validation_alias=AliasChoices("url", "serverUrl"))
    headers: dict[str, str] = {}
    disabled: bool = False
    enabled: bool = True

    def transport(self, config: Path) -> Command | Url:
        def expand(text: str) -> str:
            return _expand(text, config)

        if self.type == "sse":
            raise SurefootError('The old "sse" transport is not supported. Use its Streamable HTTP URL.')
        if self.env_file:
            raise SurefootError('"envFile" is not supported. Use "env", with ${NAME} for secrets.')
        if self.url and not (self.command and self.type in (None, "stdio")):
            return Url(expand(self.url), {name: expand(value) for name, value in self.headers.items()})
        if not self.command:
            raise SurefootError('It needs a "command" or a "url".')
        command = expand(self.command)
        program = os.path.expanduser(command)  # noqa: PTH111
        is_whole_line = not (self.args or shutil.which(program) or shutil.which(_workspace(config) / program))
        words = split_command(command) if is_whole_line else [command, *map(expand, self.args)]
        env = {
            name: expand(value) if isinstance(value, str) else json.dumps(value)
            for name, value in self.env.items()
            if value is not None
        }
        return Command(words, env, _working_folder(config, expand(self.cwd or ""), words))


def read_config(path: Path) -> dict[str, ServerEntry]:
    """The servers that are switched on, by name."""
    entries: dict[str, ServerEntry] = {}
    owners: dict[str, str] = {}
    for name, fields in _servers(path).items():
        if not isinstance(fields, dict):
            raise SurefootError(f'{path}: the server {name!r} must be an object with a "command" or a "url".')
        try:
            entries[name] = ServerEntry.model_validate({k: v for k, v in fields.items() if v is not None})
        except ValidationError as error:
            raise SurefootError(
                f"{path}: the server {name!r} is malformed: {describe_invalid(error)}."
            ) from None
        if (owner := owners.setdefault(server_prefix(name), name)) != name:
            raise SurefootError(f"{path}: the tools of {owner!r} and {name!r} would share names. Rename one.")
    return {name: entry for name, entry in entries.items() if entry.enabled and not entry.disabled}


def _servers(path: Path) -> dict[str, Any]:
    match _parse(path):
        case {"mcpServers": dict(servers)} | {"servers": dict(servers)} | {"mcp": {"servers": dict(servers)}}:
            return servers
        case _:
            raise SurefootError(f'{path} has no "mcpServers" or "servers" object.')


def _parse(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise SurefootError(f"Cannot read the MCP config {path}: {error.strerror}.") from None
    if len(data) > MAX_CONFIG_BYTES:
        raise SurefootError(f"{path} is over the {MAX_CONFIG_BYTES // 1024} kB limit for an MCP config.")
    try:
        # JSON5, because VS Code allows comments and trailing commas.
        return json5.loads(data.decode(json.detect_encoding(data)), allow_duplicate_keys=False)
    except (ValueError, RecursionError) as error:
        raise SurefootError(
            f"{path} is not valid JSON: {str(error).replace('<string>:', 'line ')}."
        ) from None


def _workspace(config: Path) -> Path:
    folder = config.absolute().parent
    return folder.parent if folder.name in _EDITOR_FOLDERS else folder


def _working_folder(config: Path, cwd: str, words: Sequence[str]) -> Path:
    """A project's servers start in the project, as in its editor. Others do if their files are only there."""
    workspace, folder = _workspace(config), Path(os.path.expanduser(cwd))  # noqa: PTH111
    is_project_file = config.absolute().parent.name in _EDITOR_FOLDERS or config.name == ".mcp.json"
    if is_project_file and workspace != Path.home():
        return workspace / folder
    exists = os.path.exists  # A word may be too long for a path, and this never raises.
    is_only_there = any(
        exists(workspace / word) and not exists(word) for word in ([cwd] if cwd else words) if word
    )
    return workspace / folder if is_only_there else folder


def _expand(text: str, config: Path) -> str:
    workspace = _workspace(config)
    known = {
        **dict.fromkeys(["workspaceFolder", "workspaceRoot", "cwd"], str(workspace)),
        **dict.fromkeys(["pathSeparator", "/"], os.sep),
        "workspaceFolderBasename": workspace.name,
        "userHome": str(Path.home()),
        **os.environ,
    }

    def value(variable: re.Match[str]) -> str:
        name, default = variable["name"], variable["default"]
        if name.startswith(("input:", "config:", "command:", "workspaceFolder:")):
            raise SurefootError(f"Only VS Code can fill in {variable[0]}. Use an environment variable.")
        if default is not None:
            return known.get(name) or default
        if name not in known:
            raise SurefootError(f"The environment variable {name} is not set.")
        return known[name]

    return _VARIABLE.sub(value, text)
