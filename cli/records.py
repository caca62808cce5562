"""`logs` and `forget`."""

from itertools import islice
from typing import Annotated

from typer import Argument, BadParameter, Option

from .options import Json

_SHOWN_FILES = 10


def logs(
    run: Annotated[
        str | None, Argument(metavar="[RUN]", help="A run's id, or `last`, to see it step by step.")
    ] = None,
    limit: Annotated[int, Option(metavar="N", min=1, max=10**6, help="How many runs to list.")] = 20,
    as_json: Json = False,
) -> None:
    """List recent runs, or show one with its prompts, calls, checks, tokens and timings."""
    from ..app.history.records import Records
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
        Argument(metavar="[ID|PATH]", help="A conversation's or a job's id, or a folder or file of notes."),
    ] = None,
    notes: Annotated[
        str | None, Option(metavar="PATH", help="A folder of notes, even if its name looks like an id.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would go, and erase nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Erase a conversation, a job, or all that holds the text of some notes or was trained on it."""
    from ..app.erasure.eraser import forget_by_id, forget_notes
    from ..app.settings import load_settings
    from ..app.state import absolute, is_id
    from .screen import print_json, stdout
    from .text import counted, line

    if (target and notes) or not (name := target or notes):
        raise BadParameter("Name one conversation, job or folder.")
    if target and is_id(target):
        gone = forget_by_id(load_settings(), target, dry_run)
    else:
        gone = forget_notes(load_settings(), absolute(name), dry_run)
    if as_json:
        print_json(gone)
        return
    screen = stdout()
    for path in gone.erased if dry_run else ():
        screen.unbroken(line(str(path)))
    others = sum(path.parent.name not in ("conversations", "runs", "jobs") for path in gone.erased)
    screen.print(
        f"{'Would forget' if dry_run else 'Forgot'} {counted(gone.conversations, 'conversation')}, "
        f"{counted(gone.runs, 'run')}, {counted(gone.jobs, 'job')}, {counted(gone.notes, 'indexed note')} "
        f"and {counted(others, 'other file')}."
    )
    if gone.kept:
        screen.print(
            f"Some of the text also stands in {counted(len(gone.kept), 'file')} of yours, and stays:"
        )
    for path in gone.kept[:_SHOWN_FILES]:
        screen.unbroken(line(f"  {path}"))
