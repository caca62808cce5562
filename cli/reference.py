"""Writes docs/cli.md from the commands: `python -m surefoot.cli.reference > docs/cli.md`."""

from collections.abc import Iterator

from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption
from typer.main import get_group

from .main import app

_INTRODUCTION = """\
# Commands

This page is generated from the code: `python -m surefoot.cli.reference > docs/cli.md`.

With `--json` a command prints one JSON value on stdout and all else on stderr, and never prompts. Options
marked with `...` may be repeated. Flags override the
[settings](chat.md#settings). `surefoot --version` prints the version.

| Exit code | Meaning |
|---|---|
| 0 | Done. This includes an answer whose `status` is `not_in_notes` or `stopped` |
| 1 | Bad input or a missing resource, named in one line on stderr |
| 2 | A wrong command or option |
| 130 | Interrupted |
"""


def reference() -> str:
    return "\n".join([_INTRODUCTION, *_sections(get_group(app), "surefoot")])


def _sections(group: TyperGroup, path: str) -> Iterator[str]:
    for name, command in group.commands.items():
        if isinstance(command, TyperGroup):
            yield from _sections(command, f"{path} {name}")
        elif isinstance(command, TyperCommand):
            yield _section(command, f"{path} {name}")


def _section(command: TyperCommand, path: str) -> str:
    rows = [_row(each) for each in command.params if isinstance(each, TyperArgument | TyperOption)]
    return "\n".join(
        [f"## {path}", "", command.help or "", "", "| Takes | Meaning |", "|---|---|", *rows, ""]
    )


def _row(parameter: TyperArgument | TyperOption) -> str:
    form, meaning = parameter.metavar or "", parameter.help or ""
    if isinstance(parameter, TyperOption):
        form = f"{parameter.opts[0]} {form}".strip() + "..." * parameter.multiple
    if parameter.default:
        meaning += f" The default is {parameter.default}."
    return "| `" + form.replace("|", r"\|") + f"` | {meaning} |"


if __name__ == "__main__":
    print(reference(), end="")
