"""`@tool`, and the tools that ship with Surefoot."""

from .function import Tool, tool
from .toolbox import Toolbox

__all__ = ["Tool", "Toolbox", "tool"]
