"""Only checkers.py imports this, and it goes with that file. The checkers run in float32."""

from typing import Any


def find_kernel() -> Any:
    return None
