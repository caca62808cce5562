"""The two output streams."""

import json
import sys
from typing import IO, Any

from pydantic_core import to_jsonable_python
from rich.console import Console, RenderableType
from rich.text import Text

from .text import line


class Screen(Console):
    """A console that reads no markup, and that neither colours nor wraps what goes to a pipe."""

    def __init__(self, stream: IO[str]) -> None:
        is_terminal = stream.isatty()
        super().__init__(
            file=stream,
            force_terminal=is_terminal,
            soft_wrap=not is_terminal,
            markup=False,
            emoji=False,
            highlight=False,
        )

    def indented(self, text: Text, margin: str = "    ", style: str = "dim") -> None:
        """Every line gets the margin, so quoted text cannot pose as Surefoot's own."""
        rows = text.wrap(self, max(self.width - len(margin), 10)) if self.is_terminal else text.split()
        if rows:
            self.print(Text("\n").join(Text.assemble((margin, style), row) for row in rows), soft_wrap=True)

    def unbroken(self, *parts: RenderableType) -> None:
        """Leaves the wrapping to the terminal, so that a path can be clicked or copied whole."""
        self.print(*parts, sep="", soft_wrap=True)

    def error(self, message: object) -> None:
        self.unbroken(line(str(message), "red"))


def stdout() -> Screen:
    return Screen(sys.stdout)


def stderr() -> Screen:
    return Screen(sys.stderr)


def print_json(value: Any) -> None:
    """In ASCII, which no locale garbles and which holds no terminal codes."""
    print(json.dumps(to_jsonable_python(value)), flush=True)
