"""A tool's schema in the few keywords that every server passes on to its model.

Ollama drops `$ref`, `const`, `oneOf` and `allOf`, and so shows an enum or a nested model as `{}`.
"""

from typing import Any

from ..core.tools import JsonSchema

# Definitions that refer to each other could otherwise multiply without bound.
_MOST_INLINED = 100
_DEFINITIONS = ("$defs", "definitions")
_HOLD_SCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")


def plain_schema(schema: JsonSchema) -> JsonSchema:
    """A reference that cannot be written out, as in a tree, stays, and so do the definitions."""
    inlined, keeps_references = 0, False

    def plain(node: Any, within: tuple[str, ...]) -> Any:
        nonlocal inlined, keeps_references
        if isinstance(node, list):
            return [plain(item, within) for item in node]
        if not isinstance(node, dict):
            return node
        node = {key: plain(value, within) if key in _HOLD_SCHEMAS else value for key, value in node.items()}
        if isinstance(properties := node.get("properties"), dict):
            node["properties"] = {name: plain(value, within) for name, value in properties.items()}
        if isinstance(reference := node.get("$ref"), str):
            target = _target(schema, reference)
            if target is None or reference in within or inlined >= _MOST_INLINED:
                keeps_references = True
                return ({"type": target["type"]} if target and "type" in target else {}) | node
            inlined += 1
            del node["$ref"]
            node = plain(target, (*within, reference)) | node
        return _in_common_keywords(node)

    body = plain({key: value for key, value in schema.items() if key not in _DEFINITIONS}, ("#",))
    return body | {key: schema[key] for key in _DEFINITIONS if keeps_references and key in schema}


def _target(schema: JsonSchema, reference: str) -> JsonSchema | None:
    start, *steps = (step.replace("~1", "/").replace("~0", "~") for step in reference.split("/"))
    found: Any = schema
    try:
        for step in steps:
            found = found[int(step)] if isinstance(found, list) else found[step]
    except (LookupError, TypeError, ValueError):
        return None
    return found if start == "#" and isinstance(found, dict) else None


def _in_common_keywords(node: JsonSchema) -> JsonSchema:
    match node.get("allOf"):
        case [dict(only)]:
            del node["allOf"]
            node = only | node
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if "oneOf" in node and "anyOf" not in node:
        node["anyOf"] = node.pop("oneOf")
        node.pop("discriminator", None)  # It points at the definitions.
    return node
