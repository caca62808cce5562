"""Calls that outlast a client's patience. They go on, and `get_result` picks them up."""

import secrets
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import BaseModel

from ..core import Cancelled, Progress, ToolError, ToolResult, ToolSpec
from .workers import SendProgress, Work

KEPT_RESULTS = 256
GET_RESULT = ToolSpec(
    name="get_result",
    description="Wait for a call that was still running when it replied, and get its result.",
    input_schema={
        "type": "object",
        "properties": {"id": {"type": "string", "description": "The id that the call gave"}},
        "required": ["id"],
    },
    output_schema={"type": "object"},
    read_only=True,
    destructive=False,
    open_world=False,
    polls=True,
)


@dataclass(frozen=True)
class Interim(Progress):
    """A report by which a tool says what to reply if its call must be left running."""

    result: Callable[[str], BaseModel] = field(kw_only=True)
    """It is given the words that say how to pick the call up."""


class Outcome(NamedTuple):
    result: ToolResult
    pending_id: str | None = None


class PendingCalls:
    """With `reply_seconds` None, every call is waited for."""

    def __init__(self, reply_seconds: float | None) -> None:
        self._reply_seconds = reply_seconds
        self._calls: dict[str, Work[ToolResult]] = {}

    async def outcome(self, work: Work[ToolResult], send: SendProgress, id: str | None = None) -> Outcome:
        if await work.wait(send, self._reply_seconds):
            try:
                return Outcome(work.future.result())
            except (Cancelled, CancelledError):
                raise ToolError(f"That call to {work.lane} was cancelled.") from None
        id = id or self._keep(work)
        progress = work.progress
        share = f", {progress.done / progress.total:.0%}" if progress.total else ""
        words = (
            f"{work.lane} is still running (last report: {progress.task}{share}). Do not call it again: "
            f'call {GET_RESULT.name} with id "{id}" to wait for its result.'
        )
        if isinstance(interim := work.latest_reports.get(Interim), Interim):
            value = interim.result(words)
            return Outcome(ToolResult(text=value.model_dump_json(), data=value.model_dump(mode="json")), id)
        # Any other result would have to fit the tool's output schema, and might pass for the real one.
        return Outcome(ToolResult(text=words, failure="limit"), id)

    async def pick_up(self, id: object, send: SendProgress) -> Outcome:
        if not isinstance(id, str) or id not in self._calls:
            raise ToolError(
                "No call has that id. Ids end with the server that gave them, though jobs live on.",
                "invalid_arguments",
            )
        return await self.outcome(self._calls[id], send, id)

    def _keep(self, work: Work[ToolResult]) -> str:
        """A result stays after it is fetched, since the reply may not have arrived."""
        for old in [id for id, call in self._calls.items() if call.future.done()][:-KEPT_RESULTS]:
            del self._calls[old]
        self._calls[id := secrets.token_hex(6)] = work
        return id
