"""`doctor`."""

from typing import Annotated

from typer import Exit, Option

from .options import BaseUrl, EmbedderName, Json, McpConfig, ModelName, Notes

_STYLES = {"ok": "green", "note": "yellow", "problem": "red"}


def doctor(
    notes: Notes = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    embedder: EmbedderName = None,
    mcp_config: McpConfig = None,
    repair: Annotated[
        bool, Option("--repair", help="Mend a damaged job store, and discard a damaged index.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Check the settings, notes, stored state, models and sandbox. It downloads nothing."""
    from ..app.health import examine
    from ..app.settings import load_settings
    from .screen import print_json, stdout
    from .text import line

    settings = load_settings(
        notes=notes, model=model, base_url=base_url, embedder=embedder, mcp_config=mcp_config
    )
    findings, screen = [], stdout()
    for found in examine(settings, repair):
        findings.append(found)
        if not as_json:
            screen.unbroken(
                line(f"{found.status:8}", _STYLES[found.status]),
                line(f"{found.name:9}", "bold"),
                line(found.detail),
            )
    is_well = all(found.status != "problem" for found in findings)
    if as_json:
        print_json({"ok": is_well, "checks": findings})
    raise Exit(0 if is_well else 1)
