"""Serve your own tools over MCP, on stdio. No model is needed."""

from surefoot.servers import serve
from surefoot.tools import Toolbox, tool
from surefoot.tools.calculator import calculate


@tool(read_only=True, open_world=False)
def to_fahrenheit(celsius: float) -> float:
    """Convert a temperature from Celsius to Fahrenheit."""
    return celsius * 9 / 5 + 32


serve(Toolbox(to_fahrenheit, calculate), name="units")
