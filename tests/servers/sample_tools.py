"""A toolset with one tool for each thing that must survive the trip. Run it to serve it."""

import os
import sys
import time
from pathlib import Path

from pydantic import BaseModel

from surefoot.core import CallContext, FailureKind, ToolError
from surefoot.tools import Toolbox, tool

TOKEN = "a-token-for-tests"


class Point(BaseModel):
    label: str
    values: list[int]


@tool(read_only=True, destructive=False, open_world=False)
def echo(point: Point) -> Point:
    """Return the point."""
    return point


@tool
def fail(kind: FailureKind) -> str:
    """Fail in the given way."""
    raise ToolError(f"failed as {kind}", kind)


@tool
def crash() -> str:
    """Raise what no tool should."""
    raise KeyError("boom")


@tool
def odd_file_name() -> str:
    """Return a name that was not valid UTF-8 on disk."""
    return os.fsdecode(b"caf\xe9.md")


@tool
def work(folder: str, context: CallContext) -> str:
    """Report progress until cancelled or until the file `release` appears."""
    Path(folder, "started").touch()
    context.report("Working", 3, 10)
    while not Path(folder, "release").exists():
        if context.cancel.wait(0.01):
            Path(folder, "cancelled").touch()
            context.raise_if_cancelled()
    return "released"


@tool
def stuck(folder: str) -> str:
    """Neither report nor notice cancellation, like a model that is loading."""
    Path(folder, "started").touch()
    time.sleep(90)
    return "loaded"


@tool
def noisy() -> str:
    """Write to stdout in every way."""
    print("flushed noise", flush=True)
    os.write(1, b"raw noise\n")
    os.system("echo child noise")
    print("unflushed noise")
    return "quiet"


TOOLS = Toolbox(echo, fail, crash, odd_file_name, work, stuck, noisy)

if __name__ == "__main__":
    from surefoot.servers import serve

    print("early noise")
    token = None if "--stored-token" in sys.argv else TOKEN
    serve(
        TOOLS,
        http="--http" in sys.argv,
        port=0,
        token=token,
        reply_seconds=0.2 if "--prompt" in sys.argv else None,
    )
