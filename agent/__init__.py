"""The agent, its limits and aids, and the policies that drive it."""

from .agent import Agent, Policy
from .aids import Aids
from .conversation import Conversation
from .limits import Limits
from .loop import ToolLoop
from .notes import NotesPolicy
from .planner import Planner

__all__ = ["Agent", "Aids", "Conversation", "Limits", "NotesPolicy", "Planner", "Policy", "ToolLoop"]
