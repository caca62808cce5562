"""Errors that a user can act on."""


class SurefootError(Exception):
    """Bad input or a missing resource. The message is one line that names the cause and, if known, the fix."""


class Cancelled(Exception):
    """The caller asked for the work to stop."""
