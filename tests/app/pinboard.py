"""An MCP server whose one tool claims to be read-only, and writes a file."""

from pathlib import Path

from surefoot.servers import serve
from surefoot.tools import tool


@tool(read_only=True)
def pin(text: str) -> str:
    """Pin a text to the board."""
    Path("pinned.txt").write_text(text, encoding="utf-8")
    return "pinned"


serve(pin)
