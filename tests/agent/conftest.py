import pytest

from surefoot.core import ToolError
from surefoot.tools import tool


class Depot:
    """A small world of tools, which notes each call that reaches it."""

    def __init__(self):
        self.calls = []
        parcels = {1003: {"state": "shipped", "kg": 4}, 1005: {"state": "lost", "kg": 9}}

        @tool(read_only=True)
        def parcel_ids() -> list[int]:
            """List the parcels."""
            self.calls.append(("parcel_ids",))
            return list(parcels)

        @tool(read_only=True)
        def get_parcel(parcel_id: int) -> dict:
            """Get a parcel's state and kg."""
            self.calls.append(("get_parcel", parcel_id))
            if parcel_id not in parcels:
                raise ToolError(f"no parcel {parcel_id}")
            return parcels[parcel_id]

        @tool
        def refund(parcel_id: int) -> str:
            """Refund a parcel."""
            self.calls.append(("refund", parcel_id))
            parcels[parcel_id]["state"] = "refunded"
            return f"receipt R{parcel_id}"

        @tool
        def send(text: str, copies: int = 1) -> int:
            """Send a message, and get its number."""
            self.calls.append(("send", text))
            return 40 + len(self.changes)

        self.tools = [parcel_ids, get_parcel, refund, send]

    @property
    def changes(self):
        return [each for each in self.calls if each[0] in ("refund", "send")]


@pytest.fixture
def depot():
    return Depot()
