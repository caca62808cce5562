"""`delegate`."""

from typing import Annotated

from typer import Argument, Exit, Option

from .options import BaseUrl, Effort, EmbedderName, Json, ModelName, Notes


def delegate(
    task: Annotated[
        str,
        Argument(metavar="TASK", help='In plain words, such as "does warmup matter? try it on my notes".'),
    ],
    notes: Notes = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    embedder: EmbedderName = None,
    effort: Effort = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Start long work without asking.")] = False,
    as_json: Json = False,
) -> None:
    """Have a sub-agent train, compare or evaluate models as jobs, and report when they end."""
    from ..app.settings import load_settings
    from .answer_views import show_answer
    from .screen import print_json, stderr, stdout
    from .turns import Turns

    settings = load_settings(notes=notes, model=model, base_url=base_url, embedder=embedder, effort=effort)
    turns = Turns(settings, stderr(), may_prompt=not as_json, needs_all_servers=False)
    with turns.assistant:
        report = turns.delegate(task, is_confirmed=yes)
    if as_json:
        print_json(report)
    else:
        show_answer(stdout(), report)
    if report.status == "stopped" and not as_json:
        raise Exit(1)
