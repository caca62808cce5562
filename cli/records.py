"""`logs` and `forget`."""

from itertools import islice
from typing import Annotated

from typer import Argument, BadParameter, Option

from .options import Json


def logs(
    run: Annotated[
        str | None, Argument(metavar="[RUN]", help="A run's id, or `last`, to see it step by step.")
    ] = None,
    limit: Annotated[int, Option(metavar="N", min=1, max=10**6, help="How many runs to list.")] = 20,
    as_json: Json = False,
) -> None:
    """List recent runs, or show one with its prompts, calls, checks, tokens and timings."""
    from ..app.records import Records
    from ..app.settings import load_settings
    from .runs import show_run, show_runs
    from .screen import print_json, stdout

    settings = load_settings()
    records = Records(settings)
    if run is None:
        runs = list(islice(records.newest_first(), limit))
        if as_json:
            print_json({"runs": [each.model_dump(exclude={"steps"}) for each in runs]})
        else:
            show_runs(stdout(), runs, settings.record_days)
        return
    found = (run == "last" and next(records.newest_first(), None)) or records.read(run)
    if as_json:
        print_json(found)
    else:
        show_run(stdout(), found)


def forget(
    target: Annotated[
        str | None,
        Argument(metavar="[ID|PATH]", help="A conversation's or a job's id, or a folder of notes."),
    ] = None,
    notes: Annotated[
        str | None, Option(metavar="PATH", help="A folder of notes, even if its name looks like an id.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Erase a conversation, a job, or a folder's index and all that quotes it or was trained on it."""
    from ..app.forgetting import forget_by_id, forget_notes
    from ..app.settings import load_settings
    from ..app.state import absolute, is_id
    from .screen import print_json, stdout
    from .text import counted

    if (target and notes) or not (name := target or notes):
        raise BadParameter("Name one conversation, job or folder.")
    if target and is_id(target):
        gone = forget_by_id(load_settings(), target)
    else:
        gone = forget_notes(load_settings(), absolute(name))
    if as_json:
        print_json(gone)
    else:
        stdout().print(
            f"Forgot {counted(gone.conversations, 'conversation')}, {counted(gone.runs, 'run')}, "
            f"{counted(gone.jobs, 'job')} and {counted(gone.notes, 'indexed note')}."
        )
