"""`eval run` and `eval list`."""

from typing import Annotated

from typer import Argument, Option, Typer

from .options import BaseUrl, EmbedderName, Json, ModelName, Notes, Without

eval_app = Typer(help="Measure the assistant on questions with known answers.", rich_markup_mode=None)


@eval_app.command("run")
def run_eval(
    suite: Annotated[str, Argument(metavar="SUITE", help="One of those in `surefoot eval list`.")],
    data: Annotated[str | None, Option(metavar="PATH", help="The suite's questions.")] = None,
    notes: Notes = None,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="Only the first N samples.")] = None,
    without: Without = None,
    fresh: Annotated[
        bool, Option("--fresh", help="Start over, and do not resume an interrupted run.")
    ] = False,
    model: ModelName = None,
    base_url: BaseUrl = None,
    embedder: EmbedderName = None,
    as_json: Json = False,
) -> None:
    """Run a suite, and report each metric with its 95% interval."""
    from ..app.evaluating import evaluate
    from ..app.settings import load_settings
    from ..evals.spec import EvalSpec
    from .activity import Activity
    from .screen import print_json, stderr, stdout
    from .text import counted, line

    settings = load_settings(notes=notes, without=without, model=model, base_url=base_url, embedder=embedder)
    with Activity(stderr()) as activity:
        result = evaluate(
            settings, EvalSpec(suite=suite, data=data, limit=limit, fresh=fresh), activity.context
        )
    if as_json:
        print_json(result)
        return
    screen = stdout()
    screen.print(
        f"{result.suite}: {counted(result.n, 'sample')}, {result.resumed} resumed, {result.crashed} crashed"
    )
    screen.table(
        ["Metric", "Value", "95% interval", "n"],
        [
            [name, f"{m.value:.3f}", f"{m.low:.3f} to {m.high:.3f}", str(m.n)]
            for name, m in result.metrics.items()
        ],
    )
    screen.unbroken(line(f"Log: {result.log}"))


@eval_app.command("list")
def list_suites(as_json: Json = False) -> None:
    """List the suites."""
    from ..app.evaluating import SUITES
    from .screen import print_json, stdout

    if as_json:
        print_json({"suites": [{"name": suite.name, "description": suite.description} for suite in SUITES]})
    else:
        stdout().table(["Suite", "Measures"], [[suite.name, suite.description] for suite in SUITES])
