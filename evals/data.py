"""Reading a suite's data. A fault is reported with its line."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..core import SurefootError
from ..retrieval.document import Unreadable
from ..retrieval.readers.decoding import decode
from ..tools.function import describe_invalid

Record = TypeVar("Record", bound=BaseModel)


def read_text(file: Path) -> str:
    try:
        return decode(file.read_bytes())
    except OSError as error:
        raise SurefootError(f"Cannot read {file}: {error.strerror}.") from None
    except Unreadable as error:
        raise SurefootError(f"Cannot read {file}: {error}.") from None


def read_jsonl(file: Path, shape: type[Record]) -> Iterator[Record]:
    return (record for _, record in numbered_jsonl(file, shape))


def numbered_jsonl(file: Path, shape: type[Record]) -> Iterator[tuple[int, Record]]:
    for number, line in enumerate(read_text(file).split("\n"), 1):
        if line.strip():
            yield number, _validated(shape.model_validate_json, line, file, number)


def _validated(validate: Any, value: Any, file: Path, number: int) -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        raise SurefootError(f"{file}, line {number}: {describe_invalid(error)}") from None
