"""`ask` and `chat`."""

from typing import Annotated

from typer import Argument, Exit, Option

from .options import (
    AllowTools,
    Attach,
    BaseUrl,
    ConversationId,
    Effort,
    EmbedderName,
    Json,
    McpConfig,
    ModelName,
    Notes,
    Without,
)


def chat(
    notes: Notes = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    embedder: EmbedderName = None,
    mcp_config: McpConfig = None,
    allow_tools: AllowTools = None,
    attach: Attach = None,
    without: Without = None,
    effort: Effort = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the latest conversation.")] = False,
    conversation: ConversationId = None,
) -> None:
    """Talk with the assistant about your notes."""
    from ..app.settings import load_settings
    from .repl import run_chat

    settings = load_settings(
        notes=notes,
        model=model,
        base_url=base_url,
        embedder=embedder,
        mcp_config=mcp_config,
        allow_tools=allow_tools,
        without=without,
        effort=effort,
    )
    if not run_chat(settings, attach or [], resume, conversation):
        raise Exit(1)


def ask(
    question: Annotated[
        str, Argument(metavar="QUESTION", help="In quotes, and after -- if it starts with a dash.")
    ],
    notes: Notes = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    embedder: EmbedderName = None,
    mcp_config: McpConfig = None,
    allow_tools: AllowTools = None,
    attach: Attach = None,
    without: Without = None,
    effort: Effort = None,
    conversation: ConversationId = None,
    as_json: Json = False,
) -> None:
    """Answer one question, with citations."""
    from ..app.settings import load_settings
    from .answer_views import show_answer
    from .screen import print_json, stderr, stdout
    from .turns import Turns

    settings = load_settings(
        notes=notes,
        model=model,
        base_url=base_url,
        embedder=embedder,
        mcp_config=mcp_config,
        allow_tools=allow_tools,
        without=without,
        effort=effort,
    )
    turns = Turns(settings, stderr(), may_prompt=not as_json, needs_all_servers=True)
    with turns.assistant as assistant:
        for file in attach or []:
            assistant.code.attach(file)
        answer = turns.ask(question, conversation)
    if as_json:
        print_json(answer)
    else:
        show_answer(stdout(), answer)
