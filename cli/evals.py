"""`eval run`, `list`, `score`, `compare` and `report`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from .options import (
    BaseUrl,
    Detach,
    Effort,
    EmbedderName,
    Json,
    ModelName,
    Notes,
    Overwrite,
    RayAddress,
    RayCpus,
    RayGpus,
    Without,
)

if TYPE_CHECKING:
    from ..evals.metrics import EvalResult
    from ..evals.reports.thresholds import Threshold

eval_app = Typer(help="Measure a model on tasks with known answers.", rich_markup_mode=None)

_SHOWN_LOGS = _SHOWN_WARNINGS = 10


def _list_of(metavar: str, help: str) -> Any:
    return Option(metavar=f"{metavar},...", help=help)


LogName = Annotated[
    str | None, Argument(metavar="[LOG]", help="A log's path or name, or a job's id. Default: the newest.")
]
Task = Annotated[str | None, Option(metavar="FILE", help="The Python task that made the log.")]
Scorers = Annotated[
    str | None,
    _list_of(
        "NAME", "For your own suite: exact, contains, numeric, token_f1, labels, bleu, rouge, perplexity."
    ),
]
FailUnder = Annotated[
    list[str] | None,
    Option(
        metavar="[METRIC=]VALUE", help="Exit with 1 if the metric is lower. Default: the suite's main one."
    ),
]


@eval_app.command("run")
def run_eval(
    suite: Annotated[
        str,
        Argument(metavar="SUITE", help="One of `surefoot eval list`, or your own .jsonl, .csv or .py file."),
    ],
    data: Annotated[str | None, Option(metavar="PATH", help="The suite's data.")] = None,
    notes: Notes = None,
    limit: Annotated[
        int | None, Option(metavar="N", min=1, help="Only the first N samples of each group.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Seeds generated samples, and sampling.")] = None,
    lengths: Annotated[str | None, _list_of("N", "reliability: the steps in a chain.")] = None,
    policies: Annotated[
        str | None, _list_of("NAME", "reliability and the suites on notes: the policies to compare.")
    ] = None,
    kinds: Annotated[str | None, _list_of("NAME", "reliability: kinds of chain. bfcl: categories.")] = None,
    trials: Annotated[
        int | None, Option(metavar="N", help="reliability: wordings of a step, for pass^k.")
    ] = None,
    faults: Annotated[
        float | None, Option(metavar="SHARE", help="reliability: the share of tool calls made to fail.")
    ] = None,
    shots: Annotated[str | None, _list_of("N", "Compare these numbers of examples in the prompt.")] = None,
    samples: Annotated[str | None, _list_of("N", "Compare votes over these numbers of samples.")] = None,
    scorers: Scorers = None,
    fail_under: FailUnder = None,
    without: Without = None,
    effort: Effort = None,
    parallel: Annotated[
        int | None, Option(metavar="N", help="Samples solved at once. Default: the model's batch size.")
    ] = None,
    fresh: Annotated[
        bool, Option("--fresh", help="Start over, and do not resume an interrupted run.")
    ] = False,
    check_training: Annotated[
        bool, Option(help="Look for the samples in the training data of a model trained here.")
    ] = True,
    model: ModelName = None,
    base_url: BaseUrl = None,
    embedder: EmbedderName = None,
    detach: Detach = False,
    ray_address: RayAddress = None,
    ray_cpus: RayCpus = 1,
    ray_gpus: RayGpus = 0,
    as_json: Json = False,
) -> None:
    """Run a suite, and report each metric with its 95% interval."""
    from ..app.experiments.suites import evaluate
    from ..app.settings import load_settings
    from ..core import SurefootError
    from ..evals.reports.thresholds import parse_threshold
    from ..evals.spec import spec_from_flags
    from .activity import Activity
    from .jobs import submit
    from .screen import stderr

    thresholds = [parse_threshold(text) for text in fail_under or ()]
    settings = load_settings(
        notes=notes,
        without=without,
        effort=effort,
        model=model,
        base_url=base_url,
        embedder=embedder,
        seed=seed,
    )
    options = {"lengths": lengths, "policies": policies, "kinds": kinds, "trials": trials, "faults": faults}
    options |= {"shots": shots, "samples": samples}
    running = {"parallel": parallel, "fresh": fresh, "check_training": check_training}
    spec = spec_from_flags(
        suite=suite, data=data, limit=limit, seed=settings.seed, scorers=scorers, **options, **running
    )
    if detach or ray_address:
        if thresholds:
            raise SurefootError(
                "A job has no exit code to give. Afterwards run `eval score JOB --fail-under`."
            )
        submit(
            settings,
            "eval",
            spec.model_dump(exclude_unset=True),
            detach,
            as_json,
            ray_address,
            ray_cpus,
            ray_gpus,
        )
        return
    with Activity(stderr()) as activity:
        result = evaluate(settings, spec, activity.context)
    _show(result, as_json, thresholds)


@eval_app.command("list")
def list_suites(as_json: Json = False) -> None:
    """List the suites, and the newest logs."""
    from ..app.experiments.eval_logs import saved_logs
    from ..app.experiments.suites import SUITES
    from ..app.settings import load_settings
    from .screen import print_json, stdout

    logs, screen = saved_logs(load_settings()), stdout()
    if as_json:
        suites = [{"name": s.name, "description": s.description, "needs_data": s.needs_data} for s in SUITES]
        print_json({"suites": suites, "logs": logs})
        return
    rows = [[suite.name, "needed" if suite.needs_data else "", suite.description] for suite in SUITES]
    screen.table(["Suite", "--data", "Measures"], rows)
    if logs:
        screen.print()
        screen.table(["Newest logs"], [[log.name] for log in logs[:_SHOWN_LOGS]])


@eval_app.command("score")
def score_log(
    log: LogName = None,
    scorers: Scorers = None,
    task: Task = None,
    fail_under: FailUnder = None,
    as_json: Json = False,
) -> None:
    """Score a log again, without the model."""
    from ..app.experiments.eval_logs import open_log, score_again
    from ..app.settings import load_settings
    from ..evals.reports.thresholds import parse_threshold
    from ..evals.spec import split_at_commas

    thresholds = [parse_threshold(text) for text in fail_under or ()]
    _show(
        score_again(open_log(load_settings(), log), task, split_at_commas(scorers or "")), as_json, thresholds
    )


@eval_app.command("compare")
def compare_runs(
    before: Annotated[str, Argument(metavar="BEFORE", help="The baseline's log.")],
    after: LogName = None,
    task: Task = None,
    as_json: Json = False,
) -> None:
    """Compare two runs on the samples that both hold, with paired intervals."""
    from ..app.experiments.eval_logs import compare_logs, open_log
    from ..app.settings import load_settings
    from ..evals.reports.comparison import COLUMNS, rows_of
    from .screen import print_json, stdout
    from .text import counted, line

    settings, screen = load_settings(), stdout()
    comparison = compare_logs(open_log(settings, before), open_log(settings, after), task)
    if as_json:
        print_json(comparison)
        return
    screen.print(line(f"{comparison.suite}: {counted(comparison.n, 'pair')}, {comparison.unpaired} left out"))
    for name, (old, new) in comparison.changed.items():
        screen.print(line(f"{name}: {old} -> {new}", "dim"))
    screen.table(COLUMNS, rows_of(comparison))


@eval_app.command("report")
def report_log(
    log: LogName = None,
    out: Annotated[
        str | None,
        Option("--out", "--output", "-o", metavar="FILE", help="The page. Default: beside the log."),
    ] = None,
    csv: Annotated[
        str | None, Option(metavar="FILE", help="Also write one row a sample, for a spreadsheet.")
    ] = None,
    against: Annotated[str | None, Option(metavar="LOG", help="A baseline to compare with.")] = None,
    task: Task = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write one self-contained HTML page, with plots and each failure's transcript."""
    from ..app.experiments.eval_logs import open_log, write_report
    from ..app.settings import load_settings
    from .screen import print_json, stdout
    from .text import line

    settings = load_settings()
    baseline = open_log(settings, against) if against else None
    written = write_report(settings, open_log(settings, log), out, csv, baseline, task, overwrite)
    if as_json:
        print_json(written)
        return
    for path in filter(None, (written.report, written.csv)):
        stdout().unbroken(line(f"Wrote {path}"))


def _show(result: "EvalResult", as_json: bool, thresholds: Sequence["Threshold"]) -> None:
    from ..evals.reports.thresholds import shortfalls
    from .screen import print_json, stderr, stdout
    from .text import counted, line

    if as_json:
        print_json(result)
    else:
        screen, metrics = stdout(), result.metrics.items()
        counts = f"{counted(result.n, 'sample')}, {result.resumed} resumed, {result.crashed} crashed"
        flagged = "" if result.flagged is None else f", {result.flagged} found in the training data"
        screen.print(line(f"{result.suite}: {counts}{flagged}{'' if result.finished else ', not finished'}"))
        rows = [[name, f"{m.value:.3f}", f"{m.low:.3f} to {m.high:.3f}", str(m.n)] for name, m in metrics]
        screen.table(["Metric", "Value", "95% interval", "n"], rows)
        screen.unbroken(line(f"Log: {result.log}"))
        if result.picture:
            screen.unbroken(line(f"Plot: {result.picture}"))
    for warning in result.warnings[:_SHOWN_WARNINGS]:
        stderr().unbroken(line(warning, "yellow"))
    if more := result.warnings[_SHOWN_WARNINGS:]:
        stderr().print(line(f"{len(more):,} more warnings are in --json and in `eval report`.", "yellow"))
    if result.first_crash:
        stderr().error(f"The first crash was in {result.first_crash}")
    if problems := shortfalls(result, thresholds):
        stderr().error(" ".join(problems))
    if problems or 0 < result.crashed == result.n:
        raise Exit(1)
