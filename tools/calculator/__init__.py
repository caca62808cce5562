"""`calculate`: exact, bounded arithmetic, read as people and small models type it."""

from typing import Annotated

from pydantic import Field

from ..function import tool
from .numbers import as_decimal
from .parser import evaluate

__all__ = ["calculate"]

_Decimal = Annotated[str, Field(json_schema_extra={"format": "decimal"})]


@tool(read_only=True, destructive=False, open_world=False)
def calculate(expression: Annotated[str, Field(description="For example (12.5 + 3) * 2^4")]) -> _Decimal:
    """Work out one arithmetic expression: + - * / ^ %, sqrt, ln, log10, exp, round, min, max, mean."""
    return as_decimal(evaluate(expression))
