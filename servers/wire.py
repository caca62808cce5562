"""Tool specs and results, to and from their MCP form."""

from typing import get_args

from mcp import types
from pydantic_core import to_json

from ..core import FailureKind, ToolResult, ToolSpec

# MCP has only `isError`. The kind travels in `_meta`, which other clients ignore.
_FAILURE_KEY = "surefoot/failure"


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


def result_to_mcp(result: ToolResult) -> types.CallToolResult:
    sent = types.CallToolResult(
        content=[types.TextContent(text=result.text)], is_error=result.failure is not None
    )
    if result.data is not None:
        sent.structured_content = result.data
    if result.failure is not None:
        sent.meta = {_FAILURE_KEY: result.failure}
    return sent


def result_from_mcp(result: types.CallToolResult) -> ToolResult:
    data = result.structured_content
    text = "\n".join(map(_block_text, result.content))
    if not result.content and data is not None:
        text = to_json(data).decode()
    failure = None
    if result.is_error:
        kind = (result.meta or {}).get(_FAILURE_KEY)
        failure = kind if kind in get_args(FailureKind) else "failed"
    return ToolResult(
        text=text, data=data if isinstance(data, dict | None) else {"result": data}, failure=failure
    )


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
