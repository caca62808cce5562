"""matplotlib's font list, built once so that each plot does not pay for it."""

import threading

from ...core import CallContext
from .limits import Limits
from .process import run_confined
from .workspace import Workspace

_lock = threading.Lock()
_font_lists: dict[str, bytes] = {}


def add_font_list(workspace: Workspace, context: CallContext) -> None:
    """The list comes from a run of our own. One left by a user's code could pass data to later calls."""
    with _lock:
        if not _font_lists:
            with Workspace() as builder:
                if run_confined("import matplotlib.font_manager", builder, Limits(), context).exit_code == 0:
                    _font_lists.update({path.name: path.read_bytes() for path in builder.home.glob("*.json")})
        for name, content in _font_lists.items():
            (workspace.home / name).write_bytes(content)
