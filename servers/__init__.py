"""MCP in both directions: `serve` exposes a toolset, and `connect` turns a server into one."""

from typing import TYPE_CHECKING

from ..core.lazy import lazy_names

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

# Importing the MCP SDK takes a second, so it waits for the first use of a name.
__getattr__ = lazy_names(__name__, _MODULES)
