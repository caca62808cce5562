"""`web`."""

import os
import sys
import threading
from contextlib import suppress
from typing import Annotated

from typer import Context, Option

from .options import AllowTools, BaseUrl, Effort, EmbedderName, McpConfig, ModelName, Notes, settings_of


def web(
    command: Context,
    notes: Notes = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    embedder: EmbedderName = None,
    mcp_config: McpConfig = None,
    allow_tools: AllowTools = None,
    effort: Effort = None,
    port: Annotated[
        int | None,
        Option(metavar="N", help="By default 8766, or a free port if that is taken. 0 takes a free port."),
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the link.")] = False,
) -> None:
    """Study your notes in the browser, on a page that only this machine can open."""
    from ..web.server import open_site

    settings = settings_of(command)
    with suppress(KeyboardInterrupt), open_site(settings, port) as site:
        print(site.link, flush=True)
        print("Surefoot is at this link. Keep it to yourself. Ctrl-C stops it.", file=sys.stderr)
        if not no_browser:
            threading.Thread(target=_open_browser, args=[site.one_time_link], daemon=True).start()
        site.serve()


def _open_browser(link: str) -> None:

    import webbrowser

    # With no display Python would start a text browser, which takes the terminal and cannot run the page.
    ways = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "WSL_DISTRO_NAME")
    if sys.platform != "linux" or any(map(os.environ.get, ways)):
        webbrowser.open(link)
