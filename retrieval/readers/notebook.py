"""Jupyter notebooks: each cell's source and the text that it printed."""

import json
import re
from pathlib import Path
from typing import Any

from ..document import Unreadable
from .decoding import decode
from .extract import Extract
from .markdown import markdown_headings
from .withheld import without_keys

MAX_OUTPUT_CHARS = 4_000

_OBJECT_NAME = re.compile(r"<\w[^<>\n]*>")


def read_notebook(path: Path, extract: Extract) -> None:
    notebook = json.loads(decode(path.read_bytes()))
    if "worksheets" in notebook:
        raise Unreadable("a notebook in format 3 or older; open and save it in Jupyter")
    for number, cell in enumerate(notebook["cells"], 1):
        source = _joined(cell.get("source"))
        if cell.get("cell_type") == "markdown":
            _write_markdown(extract, source.splitlines())
        else:
            extract.paragraph(source)
            output = "\n".join(map(_output_text, cell.get("outputs") or []))
            extract.paragraph(_shortened(output))
            if len(output) > MAX_OUTPUT_CHARS:
                extract.leave_out("the middle of a long output is left out", "cell", number)
        extract.close(cell=str(number))


def _joined(text: str | list[str] | None) -> str:
    return "".join(text or "")


def _write_markdown(extract: Extract, lines: list[str]) -> None:
    start = 0
    for heading in markdown_headings(lines):
        end = heading.line + heading.num_lines
        extract.paragraph("\n".join(lines[start : heading.line]))
        extract.heading(heading.level, heading.title, written="\n".join(lines[heading.line : end]))
        start = end
    extract.paragraph("\n".join(lines[start:]))


def _output_text(output: dict[str, Any]) -> str:
    if output.get("output_type") == "error":
        text = f"{output.get('ename')}: {output.get('evalue')}"
    else:
        data = output.get("data") or {}
        text = _joined(output.get("text") or data.get("text/markdown") or data.get("text/plain"))
    # A progress bar redraws its line after each carriage return, and only the last state is seen.
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return "\n".join(line for line in lines if not _OBJECT_NAME.fullmatch(line)).rstrip()


def _shortened(output: str) -> str:
    """A long log's start and end, which hold its settings and its results."""
    if len(output) <= MAX_OUTPUT_CHARS:
        return output
    output = without_keys(output)  # Cut in two, a key would no longer be recognised.
    half = MAX_OUTPUT_CHARS // 2
    head, tail = output[:half], output[half:][-half:]
    # Cut at white space, or half of a number would pass for the whole.
    return " … ".join([*head.rsplit(maxsplit=1)[:1], *tail.split(maxsplit=1)[-1:]])
