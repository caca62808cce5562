"""`serve` and `mcp-config`."""

import json
import sys
from typing import Annotated

from typer import Argument, BadParameter, Context, Option

from .options import AllowTools, BaseUrl, EmbedderName, McpConfig, ModelName, Notes, settings_of

# Clients built on the TypeScript SDK give up after 60 s, whatever the progress.
REPLY_SECONDS = 50

Parts = Annotated[
    list[str] | None,
    Argument(metavar="PART", help="Any of notes, calculator, code, jobs and assistant. All by default."),
]


def serve(
    command: Context,
    parts: Parts = None,
    notes: Notes = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    embedder: EmbedderName = None,
    mcp_config: McpConfig = None,
    allow_tools: AllowTools = None,
    http: Annotated[bool, Option("--http", help="Serve Streamable HTTP on 127.0.0.1, not stdio.")] = False,
    port: Annotated[int, Option(metavar="N", help="With --http. 0 takes a free port.")] = 8765,
    no_token: Annotated[
        bool, Option("--no-token", help="With --http, let every program on this machine in without a token.")
    ] = False,
    reply_seconds: Annotated[
        float,
        Option(
            min=0, metavar="S", help="A slower call replies with an id for get_result. 0 waits for the end."
        ),
    ] = REPLY_SECONDS,
) -> None:
    """Offer your notes, the tools and the assistant to MCP clients."""
    from ..app.mcp_server import open_parts
    from ..servers import serve as serve_toolset
    from ..servers.token import stored_token, token_file

    settings = settings_of(command)
    with open_parts(settings, parts or (), reply_seconds or None) as offer:
        token = None
        if http and not no_token:
            token = stored_token(file := token_file(settings.home))
            print(f"Clients must send the bearer token that is in {file}", file=sys.stderr)
        elif http:
            print("No token is needed, so every program on this machine can use the tools.", file=sys.stderr)
        elif sys.stdin.isatty():
            print("Waiting for an MCP client on stdin. To set one up, see mcp-config.", file=sys.stderr)
        serve_toolset(
            offer.tools,
            notes=offer.notes,
            http=http,
            port=port,
            token=token,
            require_token=not no_token,
            reply_seconds=offer.reply_seconds,
        )


def mcp_config(
    client: Annotated[str, Argument(metavar="CLIENT", help="claude-desktop, claude-code, cursor or vscode.")],
    parts: Parts = None,
    notes: Notes = None,
    model: ModelName = None,
    embedder: EmbedderName = None,
) -> None:
    """Print the JSON that adds Surefoot to an MCP client."""
    from ..app.mcp_server import CLIENTS, launch_config, secret_variables
    from ..app.settings import load_settings

    if client not in CLIENTS:
        raise BadParameter(f"CLIENT must be one of {', '.join(CLIENTS)}.")
    options = {
        "--notes": notes or [],
        "--model": [model] if model else [],
        "--embedder": [embedder] if embedder else [],
    }
    launch = launch_config(load_settings(notes=notes, model=model, embedder=embedder), parts or (), options)
    print(json.dumps({CLIENTS[client].key: {"surefoot": launch.model_dump()}}, indent=2))
    print(f"Add this to {CLIENTS[client].place}.", file=sys.stderr)
    if left_out := secret_variables():
        print(f"Left out, as they may hold secrets: {', '.join(left_out)}.", file=sys.stderr)
