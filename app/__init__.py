"""The assistant that the command line runs, for Python programs: `Assistant(load_settings(notes=[...]))`."""

from typing import TYPE_CHECKING

from ..core.lazy import lazy_names

if TYPE_CHECKING:
    from .agents.builder import open_code_runner
    from .assemble import Assistant
    from .scope import open_notes
    from .settings import Settings, load_settings

__all__ = ["Assistant", "Settings", "load_settings", "open_code_runner", "open_notes"]

_MODULES = {
    "Assistant": ".assemble",
    "Settings": ".settings",
    "load_settings": ".settings",
    "open_code_runner": ".agents.builder",
    "open_notes": ".scope",
}

# A command that only indexes should not pay for importing the agent and its tools.
__getattr__ = lazy_names(__name__, _MODULES)
