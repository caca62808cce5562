"""The two output streams."""

import json
import sys
from collections.abc import Sequence
from typing import IO, Any

from pydantic_core import to_jsonable_python
from rich.console import Console, RenderableType
from rich.text import Text

from .text import line

_NARROWEST_COLUMN = 10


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
        rows = (
            text.wrap(self, max(self.width - len(margin), _NARROWEST_COLUMN))
            if self.is_terminal
            else text.split()
        )
        if rows:
            self.print(Text("\n").join(Text.assemble((margin, style), row) for row in rows), soft_wrap=True)

    def unbroken(self, *parts: RenderableType) -> None:
        """Leaves the wrapping to the terminal, so that a path can be clicked or copied whole."""
        self.print(*parts, sep="", soft_wrap=True)

    def table(self, titles: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """Columns are padded and never cut, since they hold ids and names to copy."""
        cells = [[line(title, "bold") for title in titles]] if titles else []
        cells += [[line(cell) for cell in row] for row in rows]
        widths = [max(cell.cell_len for cell in column) + 2 for column in zip(*cells, strict=True)]
        margin = sum(widths[:-1])
        room = self.width - margin
        for *first, last in cells:
            for cell, width in zip(first, widths, strict=False):
                cell.align("left", width)
            wraps = self.is_terminal and room >= _NARROWEST_COLUMN
            self.unbroken(*first, Text("\n" + " " * margin).join(last.wrap(self, room)) if wraps else last)

    def error(self, message: object) -> None:
        self.unbroken(line(str(message), "red"))


def stdout() -> Screen:
    return Screen(sys.stdout)


def stderr() -> Screen:
    return Screen(sys.stderr)


def print_json(value: Any) -> None:
    """In ASCII, which no locale garbles and which holds no terminal codes."""
    print(json.dumps(to_jsonable_python(value)), flush=True)
