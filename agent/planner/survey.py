"""A look at the data before planning. A small model that has seen one real record misreads far fewer tools."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ...core import ToolCall, ToolError, ToolResult, ToolSpec
from ..turn import Outcome, Steps
from .functions import bind, returned_schema, value_of
from .program import Program, is_prose
from .rehearsal import Stage

_MOST_CALLS, _MOST_FOUND, _SHOWN_ITEMS, _LONGEST_WORD = 24, 6, 4, 80


class Survey:
    """It makes the reads that the model names, and then follows the ids that they give."""

    def __init__(self, stage: Stage, request: str) -> None:
        self._stage = stage
        self._words = [word.strip("\"'?!,.:;()") for word in request.split()]
        self._specs = {spec.name: spec for spec in stage.tools.values()}
        self._found: dict[str, Outcome] = {}
        self._calls = 0

    def run(self, line: str) -> Steps[list[Outcome]]:
        failed = []
        for call in self._written(line):
            if not (yield from self._read(call)) and not (yield from self._try_elsewhere(self._named_in(call))):
                failed += [each for each in self._stage.reads if each[0] is call]
        followed = 0
        while followed < len(self._found) < _MOST_FOUND:
            yield from self._follow(*list(self._found.values())[followed])
            followed += 1
        return [*self._found.values(), *failed]

    def _written(self, line: str) -> Iterator[ToolCall]:
        """The calls to read-only tools whose arguments are all written out. Nothing is evaluated."""
        for node in ast.walk(Program(line.strip()).tree):
            if isinstance(node, ast.Call) and (spec := self._stage.tools.get(getattr(node.func, "id", ""))):
                with suppress(ValueError, TypeError, ToolError):
                    named = {str(each.arg): ast.literal_eval(each.value) for each in node.keywords}
                    call = bind(spec, [ast.literal_eval(each) for each in node.args], named)
                    if self._stage.is_read(spec):
                        yield call

    def _named_in(self, call: ToolCall) -> list[str]:
        """The request's own words for the thing that a failed call was about."""
        given = [value for value in call.arguments.values() if isinstance(value, str)]
        words = [word for word in self._words if any(word in value for value in given)]
        return [value for value in given if value in " ".join(self._words)] or sorted(words, key=len)[-1:]

    def _follow(self, call: ToolCall, result: ToolResult) -> Steps[None]:
        value = value_of(self._specs[call.name], result)
        value = value[0] if isinstance(value, list) and value else value
        if isinstance(value, dict):
            for spec, name in self._lookups():
                if name in value and not self._has_shown(spec):
                    yield from self._read(ToolCall(name=spec.name, arguments={name: value[name]}))
        elif isinstance(value, str) and not is_prose(value):
            yield from self._try_elsewhere([value], for_record=True)

    def _try_elsewhere(self, values: Sequence[str], for_record: bool = False) -> Steps[bool]:
        """What one tool refuses, or gives, is often the id that another takes."""
        for value in values:
            for spec, name in self._lookups():
                if for_record and not _gives_record(spec):
                    continue
                if (yield from self._read(ToolCall(name=spec.name, arguments={name: value}))):
                    return True
        return False

    def _lookups(self) -> Iterator[tuple[ToolSpec, str]]:
        """The reads that take one argument. The model has not chosen these, so none that is said to reach outside."""
        for spec in self._specs.values():
            required = spec.input_schema.get("required", ())
            if spec.is_known_read_only and len(required) == 1 and not spec.is_marked_open_world:
                yield spec, required[0]

    def _has_shown(self, spec: ToolSpec) -> bool:
        return any(call.name == spec.name for call, _ in self._found.values())

    def _read(self, call: ToolCall) -> Steps[bool]:
        if self._calls == _MOST_CALLS:
            return False
        self._calls += 1
        call, result = yield from self._stage.read(call, 0)
        if has_found := not result.failure and value_of(self._specs[call.name], result) not in ([], {}, "", None):
            self._found[call.id] = call, result
        return has_found


def _gives_record(spec: ToolSpec) -> bool:
    returned = returned_schema(spec)
    return returned.get("type") == "object" or "$ref" in returned


def outline(value: Any, keeps_prose: bool) -> Any:
    """A value's shape, ids and figures. Prose could hold an order, so the first programs do not see it."""
    if isinstance(value, dict):
        return {outline(name, keeps_prose): outline(item, keeps_prose) for name, item in value.items()}
    if isinstance(value, list):
        count = 1 if value and isinstance(value[0], dict | list) else _SHOWN_ITEMS
        return [*(outline(item, keeps_prose) for item in value[:count]), *([...] if value[count:] else [])]
    return value if keeps_prose or not (is_prose(value) or len(str(value)) > _LONGEST_WORD) else ...
