"""A benchmark file: the text of its items, and the same file without some of them."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core import SurefootError
from ...retrieval.data_files import CSV_SUFFIXES, Row, read_rows, read_text
from ..custom import INPUT_FIELDS

MAX_ITEMS = 20_000
MAX_ITEM_CHARS = 20_000
_USUAL_FIELDS = (*INPUT_FIELDS, "problem", "query")


@dataclass(frozen=True)
class Benchmark:
    file: Path
    rows: list[Row]
    texts: list[str]
    is_array: bool

    def without(self, indexes: Collection[int]) -> str:
        """In the file's own format. Headers and all other fields stay as they were written."""
        if self.is_array:
            kept = [row.fields for index, row in enumerate(self.rows) if index not in indexes]
            return json.dumps(kept, indent=2) + "\n"
        rows = (self.rows[index] for index in indexes)
        dropped = {number for row in rows for number in range(row.first_line, row.last_line + 1)}
        lines = read_text(self.file).removesuffix("\n").split("\n")
        return "".join(f"{line}\n" for number, line in enumerate(lines, 1) if number not in dropped)


def read_benchmark(file: Path, fields: Sequence[str]) -> Benchmark:
    """An item is its `fields`, one to a line. Without any, it is the first of the usual fields that is there."""
    suffix = file.suffix.lower()
    is_array = suffix not in (".txt", *CSV_SUFFIXES) and read_text(file).lstrip().startswith("[")
    if suffix == ".txt":
        lines = enumerate(read_text(file).split("\n"), 1)
        rows = [Row(file, number, number, {"text": line}) for number, line in lines if line.strip()]
    else:
        rows = _array_rows(file) if is_array else list(read_rows(file, fields or _USUAL_FIELDS))
    if not rows:
        raise SurefootError(f"The benchmark {file} is empty.")
    if len(rows) > MAX_ITEMS:
        raise SurefootError(f"{file} has {len(rows):,} items, and the limit is {MAX_ITEMS:,}. Split it.")
    is_csv = suffix in CSV_SUFFIXES
    names = _chosen(file, rows, [field.strip().lower() for field in fields] if is_csv else fields)
    texts = []
    for index, row in enumerate(rows):
        where = f"{file}, item {index}" if is_array else f"{file}, line {row.first_line}"
        if not is_csv and (missing := [name for name in names if name not in row.fields]):
            raise SurefootError(f"{where}: it has no field {missing[0]!r}.")
        texts.append(_text([row.fields.get(name) for name in names]))
        if len(texts[-1]) > MAX_ITEM_CHARS:
            raise SurefootError(f"{where}: it is over the limit of {MAX_ITEM_CHARS:,} characters.")
    if not any(texts):
        raise SurefootError(f"The field {names[0]!r} is empty in every item of {file}.")
    return Benchmark(file, rows, texts, is_array)


def _chosen(file: Path, rows: list[Row], fields: Sequence[str]) -> Sequence[str]:
    present = list(dict.fromkeys(name for row in rows for name in row.fields))
    known = f"Its fields are: {', '.join(present[:20])}."
    if missing := [field for field in fields if field not in present]:
        raise SurefootError(f"The benchmark {file} has no field {missing[0]!r}. {known}")
    usual = [name for wanted in _USUAL_FIELDS for name in present if name.lower() == wanted]
    if not (fields or usual):
        raise SurefootError(f"Say with --field which field of {file} holds an item's text. {known}")
    return fields or usual[:1]


def _text(value: Any) -> str:
    """A list of choices, or of messages, gives a line for each value in it."""
    if isinstance(value, dict | list):
        return "\n".join(filter(None, map(_text, value.values() if isinstance(value, dict) else value)))
    return "" if value is None else str(value).strip()


def _array_rows(file: Path) -> list[Row]:
    try:
        values = json.loads(read_text(file))
    except json.JSONDecodeError as error:
        raise SurefootError(f"{file}, line {error.lineno}: it is not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise SurefootError(f"{file} is nested too deeply to read.") from None
    if odd := [index for index, value in enumerate(values) if not isinstance(value, dict)]:
        raise SurefootError(f"{file}, item {odd[0]}: it is not a JSON object.")
    return [Row(file, 1, 1, value) for value in values]
