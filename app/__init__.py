"""The assistant that the command line runs, for Python programs: `Assistant(load_settings(notes=[...]))`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .assemble import Assistant, open_code_runner
    from .scope import open_notes
    from .settings import Settings, load_settings

__all__ = ["Assistant", "Settings", "load_settings", "open_code_runner", "open_notes"]

_MODULES = {
    "Assistant": ".assemble",
    "Settings": ".settings",
    "load_settings": ".settings",
    "open_code_runner": ".assemble",
    "open_notes": ".scope",
}


def __getattr__(name: str) -> Any:
    """A command that only indexes should not pay for importing the agent and its tools."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
