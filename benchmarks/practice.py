"""The worlds of data/practice-worlds.toml, as tools."""

import csv
import json
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from typing_extensions import TypedDict

from surefoot.tools import Tool

WORLDS = Path(__file__).with_name("data") / "practice-worlds.toml"

Table = dict[Any, dict[str, Any]]


def practice() -> Iterator[tuple[list[Tool], list[str]]]:
    """Each world's tools and requests."""
    for world in tomllib.loads(WORLDS.read_text("utf-8")).values():
        tables = {name: _table(text) for name, text in world["tables"].items()}
        yield [_tool(line, tables) for line in world["tools"]], world["requests"].split("\n")


def _table(text: str) -> Table:
    header, *rows = csv.reader(text.split("\n"))
    return {_cell(key): dict(zip(header[1:], map(_cell, rest), strict=True)) for key, *rest in rows}


def _cell(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text)
    return text


def _tool(line: str, tables: dict[str, Table]) -> Tool:
    signature, does, description = line.rsplit(" | ", 2)
    kind, name, *column = does.split()
    table = tables[name]
    key, first = next(iter(table.items()))

    def answer(arguments: dict[str, Any]) -> Any:
        if kind == "ids":
            return [id for id, row in table.items() if all(v in (None, row[n]) for n, v in arguments.items())]
        given = next(iter(arguments.values()))
        if kind == "find":
            given = next((id for id, row in table.items() if given.lower() in row[column[0]].lower()), given)
        if given not in table:
            raise ValueError(f"{given!r} is not among the {name}.")
        row = table[given]
        return {"find": given, "change": "done", "column": column and row[column[0]]}.get(kind, row)

    fields = {
        field: float if float in {type(row[field]) for row in table.values()} else type(first[field])
        for field in first
    }
    returned = {
        "record": TypedDict(name.title(), fields),
        "ids": list[type(key)],
        "find": type(key),
        "column": column and fields[column[0]],
        "change": str,
    }
    scope = {"answer": answer, "Returned": returned.get(kind, dict)}
    exec(f"def {signature} -> Returned: return answer(locals())", scope)
    return Tool(scope[signature.partition("(")[0]], description=description, read_only=kind != "change")
