"""`index` and `search`."""

from contextlib import closing
from typing import Annotated

from typer import Argument, Option

from .options import EmbedderName, Json, Notes


def index(notes: Notes = None, embedder: EmbedderName = None, as_json: Json = False) -> None:
    """Bring the index up to date, and list the files that were skipped. Every search does this too."""
    from ..app.scope import open_notes
    from ..app.settings import load_settings
    from .activity import Activity
    from .answer_views import show_report
    from .screen import print_json, stderr, stdout

    settings = load_settings(notes=notes, embedder=embedder)
    with closing(open_notes(settings)) as opened, Activity(stderr()) as activity:
        report = opened.refresh(activity.context)
    if as_json:
        print_json(report)
    else:
        show_report(stdout(), report)


def search(
    query: Annotated[str, Argument(metavar="QUERY", help="A question or a few keywords.")],
    k: Annotated[int, Option("-k", metavar="N", min=1, max=1000, help="How many passages.")] = 5,
    notes: Notes = None,
    embedder: EmbedderName = None,
    as_json: Json = False,
) -> None:
    """Show the passages that match best. No language model is loaded."""
    from ..app.scope import open_notes
    from ..app.settings import load_settings
    from .activity import Activity
    from .answer_views import show_passages, show_skipped
    from .screen import print_json, stderr, stdout

    settings = load_settings(notes=notes, embedder=embedder)
    with closing(open_notes(settings)) as opened, Activity(stderr()) as activity:
        passages = opened.search(query, k, activity.context)
        report = opened.refresh(activity.context)
    show_skipped(stderr(), report.skipped + report.unread)
    if as_json:
        print_json({"passages": passages})
    else:
        show_passages(stdout(), passages)
