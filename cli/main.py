"""The `surefoot` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import io
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from . import (
    ask,
    contamination,
    delegate,
    doctor,
    evals,
    generate,
    inspect,
    jobs,
    notes,
    records,
    serve,
    train,
    web,
)

app = typer.Typer(
    add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]}
)

_INTERRUPTED = 130


@app.callback(invoke_without_command=True)
def surefoot(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A local assistant for your notes that checks its answers. Start with `surefoot chat`."""
    if version:
        from importlib import metadata

        print(f"surefoot {metadata.version('surefoot')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())
    else:
        from ..core.scratch import remove_abandoned

        remove_abandoned()


for command in (
    ask.chat,
    web.web,
    ask.ask,
    notes.index,
    notes.search,
    serve.serve,
    serve.mcp_config,
    generate.generate,
    inspect.inspect,
    delegate.delegate,
    contamination.contamination,
    records.logs,
    records.forget,
    doctor.doctor,
):
    app.command()(command)

app.command(cls=train.TrainCommand)(train.train)
app.add_typer(jobs.jobs_app, name="jobs")
app.add_typer(evals.eval_app, name="eval")


def run(arguments: Sequence[str]) -> int:
    """Runs one command line, and returns its exit code."""
    try:
        code = typer.main.get_command(app).main(arguments, "surefoot", standalone_mode=False)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return 1
    except Exception as error:
        return _report(error)
    return code or 0


def _report(error: Exception) -> int:
    from ..core import Cancelled
    from .failures import describe
    from .screen import stderr

    if isinstance(error, Cancelled):
        return _INTERRUPTED
    if (message := describe(error)) is None:
        raise error  # a bug, whose traceback is worth having
    stderr().error(message)
    return getattr(error, "exit_code", 1)


def main() -> None:
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")  # Its notices go straight to the terminal.
    sys.stdout = sys.stdout or io.StringIO()  # None if it is closed, as by >&-
    sys.stderr = sys.stderr or io.StringIO()
    for stream, errors in ((sys.stdin, "replace"), (sys.stdout, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=errors)
    if sys.argv[1:2] in (["ask"], ["search"]):
        from ..app.resident.client import mark_as_one_shot

        mark_as_one_shot()
    try:
        sys.exit(run(sys.argv[1:]))
    finally:
        _drop_unwritable_output()


def _drop_unwritable_output() -> None:
    """Python flushes once more as it exits, and would complain of a closed pipe."""
    try:
        if not sys.stdout.closed:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
