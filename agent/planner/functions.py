"""Tools as a program knows them: their signatures, their arguments and the values that they return."""

import json
import keyword
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from pydantic import Field
from referencing import Registry

from ...core import JsonSchema, ToolCall, ToolError, ToolResult, ToolSpec
from ...tools.sandbox.functions import LATER
from ..window import brief

LATER_MARK = re.compile(LATER.format(r"(\d+)[^⟧]*"))

_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
_DESCRIPTION_CHARS, _DEEPEST, _MOST_PARAMETERS = 400, 4, 10


class BoundCall(ToolCall, frozen=True):
    defaults: dict[str, Any] = Field(exclude=True, repr=False)
    """A program that spells one out makes the same call as one that does not."""


def identifier(name: str) -> str:
    name = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)
    return f"{name}_" if keyword.iskeyword(name) else name


def by_identifier(tools: Sequence[ToolSpec]) -> dict[str, ToolSpec]:
    named: dict[str, ToolSpec] = {}
    for spec in tools:
        name = identifier(spec.name)
        while name in named:
            name += "_"
        named[name] = spec
    return named


def listing(tools: Mapping[str, ToolSpec]) -> str:
    """As a list. Shown as function stubs, they get defined again by the program."""
    return "\n".join(_entry(name, spec) for name, spec in tools.items())


def bind(spec: ToolSpec, positional: Sequence[Any], named: Mapping[str, Any]) -> ToolCall:
    parameters = _parameters(spec)
    if len(positional) > len(parameters):
        raise ToolError(f"{spec.name} takes only these arguments: {', '.join(parameters) or 'none'}")
    spelled = {identifier(name): name for name in parameters}
    given = dict(zip(parameters, positional, strict=False))
    given |= {spelled.get(name, name): value for name, value in named.items()}
    is_open = spec.input_schema.get("additionalProperties", "properties" not in spec.input_schema)
    if not is_open and (unknown := [name for name in given if name not in parameters]):
        raise ToolError(f"{spec.name} has no parameter {unknown[0]!r}", "invalid_arguments")
    required = spec.input_schema.get("required", ())
    arguments = {
        name: _coerced(value, name, parameters.get(name, {}))
        for name, value in given.items()
        if value is not None or name in required or parameters.get(name, {}).get("default") is not None
    }
    defaults = {name: schema["default"] for name, schema in parameters.items() if "default" in schema}
    return BoundCall(name=spec.name, arguments=arguments, defaults=defaults)


def fault_in(spec: ToolSpec, arguments: Mapping[str, Any]) -> str | None:
    """What the tool would refuse them for, without calling it."""
    faults = []
    with suppress(Exception):  # A schema that is broken, or refers to another document, is left to the tool.
        faults = list(
            Draft202012Validator(spec.input_schema, registry=Registry()).iter_errors(dict(arguments))
        )
    if fault := best_match(each for each in faults if not LATER_MARK.search(str(each.instance))):
        return f"{'.'.join([spec.name, *map(str, fault.absolute_path)])}: {brief(fault.message, _DESCRIPTION_CHARS)}"
    return None


def value_of(spec: ToolSpec, result: ToolResult) -> Any:
    if result.data is None:
        with suppress(ValueError, RecursionError):  # A server with no output schema often sends JSON as text.
            return json.loads(result.text) if result.text.lstrip().startswith(("{", "[")) else result.text
        return result.text
    if list(result.data) != ["result"]:
        return result.data
    if returned_schema(spec).get("format") == "decimal":
        with suppress(ValueError, TypeError):
            return json.loads(result.data["result"])
    return result.data["result"]


def _coerced(value: Any, name: str, schema: JsonSchema) -> Any:
    """A whole record, passed where its id is wanted, stands for that id."""
    if isinstance(value, list) and isinstance(items := schema.get("items"), dict):
        is_float = items.get("type") == "number"
        return [
            float(item) if is_float and type(item) is int else _coerced(item, name, items) for item in value
        ]
    if isinstance(value, dict) and schema.get("type") in ("string", "integer"):
        return value.get(name, value.get("id", value))
    return value


def _parameters(spec: ToolSpec) -> dict[str, JsonSchema]:
    """The required ones first, as in Python."""
    properties, required = _properties(spec.input_schema), spec.input_schema.get("required", ())
    return {name: properties[name] for name in sorted(properties, key=lambda name: name not in required)}


def _properties(schema: JsonSchema) -> dict[str, JsonSchema]:
    return {
        name: part if isinstance(part, dict) else {} for name, part in schema.get("properties", {}).items()
    }


def returned_schema(spec: ToolSpec) -> JsonSchema:
    properties = _properties(schema := spec.output_schema or {})
    return properties["result"] if list(properties) == ["result"] else schema


def _entry(name: str, spec: ToolSpec) -> str:
    parameters, required = [], spec.input_schema.get("required", ())
    for parameter, schema in _parameters(spec).items():
        default = "" if parameter in required else f" = {schema.get('default')!r}"
        parameters.append(f"{identifier(parameter)}: {_type(schema, spec.input_schema)}{default}")
    # A long signature gets copied out whole, so its parameters go on lines of their own.
    is_long = len(parameters) > _MOST_PARAMETERS
    returned = _type(returned_schema(spec), spec.output_schema or {})
    head = f"- {name}({'**settings' if is_long else ', '.join(parameters)})" + (
        "" if returned == "Any" else f" -> {returned}"
    )
    notes = [spec.description, *_notes(spec.input_schema), *_notes(spec.output_schema or {})]
    for parameter in parameters if is_long else ():
        name = parameter.partition(" ")[0]
        place = next((place for place, note in enumerate(notes) if note.startswith(f"{name} ")), len(notes))
        notes[place : place + 1] = [
            f"{parameter}. {''.join(notes[place : place + 1]).removeprefix(name).strip()}"
        ]
    return "\n    ".join([head, *(brief(note, _DESCRIPTION_CHARS) for note in dict.fromkeys(notes) if note)])


def _notes(root: JsonSchema) -> Iterator[str]:
    """What the schema says of its records and their fields."""
    for record in [root, *root.get("$defs", {}).values()]:
        yield record.get("description", "")
        for name, field in _properties(record).items():
            for part, schema in [(name, field), *_properties(field).items()]:
                examples = (
                    f" For example {', '.join(map(repr, shown))}."
                    if (shown := schema.get("examples"))
                    else ""
                )
                yield f"{part}: {schema['description']}{examples}" if schema.get("description") else ""


def _type(schema: Any, root: JsonSchema, depth: int = 0) -> str:
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return "Any"
    if "$ref" in schema:
        return _type(root.get("$defs", {}).get(schema["$ref"].rpartition("/")[2]), root, depth)
    if choices := schema.get("enum") or ([schema["const"]] if "const" in schema else []):
        return " | ".join(map(repr, choices))
    kind = "number" if schema.get("format") == "decimal" else schema.get("type")
    kinds = [schema | {"type": each} for each in kind] if isinstance(kind, list) else []
    if options := kinds or schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(dict.fromkeys(_type(each, root, depth + 1) for each in options))
    if kind == "array":
        items = schema.get("prefixItems") or [schema.get("items")]
        return f"list[{', '.join(_type(each, root, depth + 1) for each in items)}]"
    if fields := _properties(schema):
        return (
            "{"
            + ", ".join(f'"{name}": {_type(each, root, depth + 1)}' for name, each in fields.items())
            + "}"
        )
    if kind == "object":
        values = _type(schema.get("additionalProperties"), root, depth + 1)
        return "dict" if values == "Any" else f"dict[str, {values}]"
    return _TYPES.get(str(kind), "Any")
