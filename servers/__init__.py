"""MCP in both directions: `serve` exposes a toolset, and `connect` turns a server into one."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .client import RemoteTools, connect
    from .config import ConfiguredTools, connect_config
    from .server import serve

__all__ = ["ConfiguredTools", "RemoteTools", "connect", "connect_config", "serve"]

_MODULES = {
    "ConfiguredTools": ".config",
    "RemoteTools": ".client",
    "connect": ".client",
    "connect_config": ".config",
    "serve": ".server",
}


def __getattr__(name: str) -> Any:
    """Importing the MCP SDK takes a second, so it waits for the first use of a name."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
