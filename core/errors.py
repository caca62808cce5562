"""Errors that a user can act on."""

from pydantic import ValidationError

_SHOWN_ERRORS = 5


class SurefootError(Exception):
    """Bad input or a missing resource. The message is one line that names the cause and, if known, the fix."""


class Cancelled(Exception):
    """The caller asked for the work to stop."""


def describe_invalid(error: ValidationError) -> str:
    first = error.errors()[:_SHOWN_ERRORS]
    return "; ".join(f"{'.'.join(map(str, e['loc'])) or 'value'}: {e['msg']}" for e in first)
