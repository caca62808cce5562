"""Failures as the command line words them, its own usage errors among them."""

from typer import TyperException

from ..app import failures


def describe(error: Exception) -> str | None:
    if isinstance(error, TyperException):
        command = getattr(getattr(error, "ctx", None), "command_path", "surefoot")
        return f"{error.format_message().rstrip('.')}. See `{command} --help`."
    return failures.describe(error)
