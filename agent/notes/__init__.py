"""The notes assistant's policy: route a request, then answer it from checked evidence."""

from .policy import NotesPolicy

__all__ = ["NotesPolicy"]
