"""The loop, its limits and aids, and the policies that drive it."""

from .agent import Agent, Policy
from .aids import Aids
from .conversation import Conversation
from .limits import Limits
from .loop import ToolLoop
from .notes import NotesPolicy

__all__ = ["Agent", "Aids", "Conversation", "Limits", "NotesPolicy", "Policy", "ToolLoop"]
