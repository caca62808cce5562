"""`connect_config`: every server of a config file, as one toolset."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from ..core import CallContext, SurefootError, Toolset
from ..tools import Toolbox
from .client import DEFAULT_TIMEOUT_SECONDS, RemoteTools
from .config_file import read_config
from .names import qualified_name


def _raise(error: SurefootError) -> None:
    raise error


def connect_config(
    path: str | Path,
    *,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    on_error: Callable[[SurefootError], None] = _raise,
    context: CallContext | None = None,
) -> "ConfiguredTools":
    """Start the servers of an `mcpServers` file, all at once. Use the result in `with`.

    A malformed file raises. So does a server that cannot be reached, unless `on_error` is given: it then
    gets the error, and the other servers are kept.
    """
    path = Path(path).expanduser()
    context = context or CallContext()
    servers: dict[str, RemoteTools] = {}
    with ExitStack() as cleanup:
        for name, entry in read_config(path).items():
            try:
                servers[name] = cleanup.enter_context(RemoteTools(name, entry.transport(path), timeout))
            except SurefootError as error:
                on_error(SurefootError(f"{path}, server {name!r}: {error}"))
        for name, server in servers.items():
            context.report(f"Connecting to the MCP server {name}")
            try:
                server.wait_until_ready(context)
            except SurefootError as error:
                on_error(error)
        return ConfiguredTools(servers, cleanup.pop_all())


class ConfiguredTools(Toolbox):
    """Several servers' tools, each named `<server>_<tool>`."""

    def __init__(self, servers: Mapping[str, RemoteTools], cleanup: ExitStack) -> None:
        names: dict[Toolset, str] = {server: name for name, server in servers.items()}
        super().__init__(*names, rename=lambda server, tool: qualified_name(names[server], tool))
        self._cleanup = cleanup

    def close(self) -> None:
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
