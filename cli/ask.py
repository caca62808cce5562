"""`ask` and `chat`."""

from typing import Annotated

from typer import Argument, Context, Exit, Option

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
    settings_of,
)


def chat(
    command: Context,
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
    from .repl import run_chat

    settings = settings_of(command)
    if not run_chat(settings, attach or [], resume, conversation):
        raise Exit(1)


def ask(
    command: Context,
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
    from .answer_views import show_answer
    from .screen import print_json, stderr, stdout
    from .turns import Turns

    settings = settings_of(command)
    turns = Turns(settings, stderr(), may_prompt=not as_json, needs_all_servers=True)
    with turns.assistant as assistant:
        for file in attach or []:
            assistant.code.attach(file)
        answer = turns.ask(question, conversation)
    if as_json:
        print_json(answer)
    else:
        show_answer(stdout(), answer)
