"""Tool specs and results, to and from their MCP form."""

from typing import Any, get_args

from mcp import types
from pydantic_core import from_json, to_json

from ..core import FailureKind, ToolResult, ToolSpec

# MCP has only `isError`. The kind travels in `_meta`, which other clients ignore.
_FAILURE_KEY = "surefoot/failure"
PENDING_KEY = "surefoot/pending"


def spec_to_mcp(spec: ToolSpec) -> types.Tool:
    return types.Tool(
        name=spec.name,
        description=spec.description,
        input_schema=spec.input_schema,
        output_schema=spec.output_schema,
        annotations=types.ToolAnnotations(
            read_only_hint=spec.read_only,
            destructive_hint=spec.destructive and not spec.read_only,
            idempotent_hint=spec.read_only,
            open_world_hint=spec.open_world,
        ),
    )


def spec_from_mcp(tool: types.Tool) -> ToolSpec:
    """Hints are only the server's claims, so none of them lifts the need for approval."""
    hints = tool.annotations or types.ToolAnnotations()
    return ToolSpec(
        name=tool.name,
        description=tool.description or tool.title or "",
        input_schema=tool.input_schema,
        output_schema=tool.output_schema,
        read_only=bool(hints.read_only_hint),
        destructive=not hints.read_only_hint and hints.destructive_hint is not False,
        open_world=hints.open_world_hint is not False,
        needs_approval=True,
    )


def result_to_mcp(result: ToolResult, pending_id: str | None = None) -> types.CallToolResult:
    sent = types.CallToolResult(
        content=[types.TextContent(text=result.text)], is_error=result.failure is not None
    )
    if result.data is not None:
        sent.structured_content = result.data
    notes = {_FAILURE_KEY: result.failure, PENDING_KEY: pending_id}
    if meta := {key: value for key, value in notes.items() if value is not None}:
        sent.meta = meta
    return sent


def result_from_mcp(result: types.CallToolResult) -> ToolResult:
    data = result.structured_content
    texts = [_block_text(block) for block in result.content]
    if data is not None and not _repeats(texts, data):
        texts.append(_without_bytes(to_json(data).decode(), result.content))
    text = "\n".join(texts)
    failure = None
    if result.is_error:
        kind = (result.meta or {}).get(_FAILURE_KEY)
        failure = kind if kind in get_args(FailureKind) else "failed"
    return ToolResult(
        text=text, data=data if isinstance(data, dict | None) else {"result": data}, failure=failure
    )


def _repeats(texts: list[str], data: Any) -> bool:
    """Whether the text is the data itself. The protocol only advises that, and many servers send a summary."""
    whole = "\n".join(texts)
    parsed = [_parsed(text) for text in texts]
    forms = [data, *data.values()] if isinstance(data, dict) and len(data) == 1 else [data]
    return bool(texts) and any(form in (whole, _parsed(whole), texts, parsed, *parsed) for form in forms)


def _parsed(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError:
        return text


def _without_bytes(text: str, blocks: list[types.ContentBlock]) -> str:
    for block in blocks:
        match block:
            case (
                types.ImageContent(data=encoded)
                | types.AudioContent(data=encoded)
                | types.EmbeddedResource(resource=types.BlobResourceContents(blob=encoded))
            ) if encoded:
                text = text.replace(f'"{encoded}"', '"[not shown]"')
    return text


def _block_text(block: types.ContentBlock) -> str:
    """The model reads text only, so anything else is named and its bytes are left out."""
    match block:
        case types.TextContent():
            return block.text
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return resource.text
        case types.EmbeddedResource():
            return f"[binary resource {block.resource.uri}, not shown]"
        case types.ResourceLink():
            return f"[link to {block.uri}]"
        case _:
            return f"[{block.mime_type} {block.type}, not shown]"
