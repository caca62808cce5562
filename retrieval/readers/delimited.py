"""CSV files, whatever their delimiter."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from .decoding import decode
from .extract import Extract
from .sheets import write_sheet
from .table_headers import Row
from .tables import filled

_MAX_CELL_LINES = 5_000
_DELIMITERS = "\t;,|"  # On a tie the first wins, since commas also stand in decimals and in prose.
_DELIMITER_HINT = re.compile(r'"?sep=(.)"?\n')


def read_csv(path: Path, extract: Extract) -> None:
    text = decode(path.read_bytes())
    if hint := _DELIMITER_HINT.match(text):
        text, delimiter = text[hint.end() :], hint[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda candidate: _regularity(text, candidate))
    records = enumerate(_records(text, delimiter), 1)
    write_sheet(extract, (Row(number, filled(record)) for number, record in records))


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    options: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": True}
    lines = text.split("\n")
    position = width = 0
    while position < len(lines):
        rest = (lines[index] + "\n" for index in range(position, min(len(lines), position + _MAX_CELL_LINES)))
        reader = csv.reader(rest, strict=True, **options)
        try:
            record = next(reader)
        except csv.Error:
            record = None
        own_lines = lines[position : position + reader.line_num]
        if record is None or _are_whole_rows(own_lines, delimiter, width):
            # A stray quote would swallow the rows below it, up to the next inch mark.
            record, own_lines = next(csv.reader(own_lines[:1], **options)), own_lines[:1]
            if len(record) < width == own_lines[0].count(delimiter) + 1:
                record = [cell.lstrip('"') for cell in own_lines[0].split(delimiter)]
        width = max(width, len(record))
        position += len(own_lines)
        yield record


def _are_whole_rows(lines: list[str], delimiter: str, width: int) -> bool:
    return len(lines) > 1 and width > 1 and all(line.count(delimiter) == width - 1 for line in lines if line)


def _regularity(text: str, delimiter: str) -> int:
    """How many of the first records this delimiter cuts into one same number of fields."""
    sample = islice(_records(text[:100_000], delimiter), 200)
    return max(Counter(len(record) for record in sample if len(record) > 1).values(), default=0)
