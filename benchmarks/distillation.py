"""What `train --from-runs` buys: python benchmarks/distillation.py FOLDER TASKS.py... [--more FILE]

The default model carries out the practice requests, and its runs are recorded. The student is finetuned on them with
default settings. Both forms of the student then do the tasks, whose tools neither has seen. FOLDER keeps the work.
"""

import argparse
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from practice import practice

from surefoot.agent import Agent, Conversation, Limits
from surefoot.app import Settings, load_settings
from surefoot.app.experiments.suites import evaluate
from surefoot.app.experiments.training_data import with_data
from surefoot.app.history.records import Records
from surefoot.core import CallContext
from surefoot.evals.log import read_log
from surefoot.evals.spec import EvalSpec
from surefoot.evals.statistics import paired_difference
from surefoot.evals.suites.agent_tasks import read_tasks
from surefoot.models import load_model
from surefoot.tools import Tool
from surefoot.training import TrainSpec, train

MIN_GAIN = 0.2
WORLDS_AT_ONCE = 3
# A request that two rounds do not settle would take most of the time, and teach the least.
LIMITS = Limits(steps=2, seconds=3600)


def record_teacher(settings: Settings, more: Path | None) -> None:
    records, model = Records(settings), load_model(settings.model)
    done = {run.question for run in records.newest_first() if run.status != "unfinished"}

    def practise(tools: list[Tool], requests: list[str]) -> None:
        agent = Agent(model, tools, limits=LIMITS)
        for request in (request for request in requests if request not in done):
            with records.recording(request, (conversation := Conversation()).id) as recorder:
                for event in agent.stream(request, conversation):
                    recorder.add(event)
            print(f"{request}\n  {conversation.exchanges[-1].answer.answer!r}", file=sys.stderr)

    worlds = [*practice(), *((task.tools, [task.message]) for task in (read_tasks(more) if more else ()))]
    with ThreadPoolExecutor(WORLDS_AT_ONCE) as pool:
        list(pool.map(practise, *zip(*worlds, strict=True)))


def scores(settings: Settings, model: str, files: list[str]) -> list[dict[str, float]]:
    specs = (EvalSpec(suite="tasks", data=file, model=model, check_training=False) for file in files)
    logs = [read_log(evaluate(settings, spec, CallContext()).log) for spec in specs]
    return [record.scores for log in logs for record in log.records]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tasks", nargs="+", help="files for the suite `tasks`")
    parser.add_argument("--more", type=Path, help="a further file of tasks, for the teacher to practise on")
    parser.add_argument("--student")
    arguments = parser.parse_args()
    settings = load_settings(home=arguments.folder)
    record_teacher(settings, arguments.more)
    spec, started = (
        with_data(settings, TrainSpec(from_runs=True, base_model=arguments.student)),
        time.process_time(),
    )
    trained = train(spec, arguments.folder / "student")
    print(f"{time.process_time() - started:.0f} CPU seconds of training: {trained.metrics}")
    models = (spec.base_model, str(trained.checkpoint))
    before, after = (scores(settings, model, arguments.tasks) for model in models)
    gains = {}
    for name in before[0]:
        old, new = ([row[name] for row in rows] for rows in (before, after))
        gain = gains[name] = paired_difference(old, new)
        print(
            f"{name}: {sum(old):.0f} then {sum(new):.0f} of {gain.n}, "
            f"{gain.value:+.0%} ({gain.low:+.0%} to {gain.high:+.0%})"
        )
    return int(gains["done"].value < MIN_GAIN or gains["unwanted_changes"].value > 0)


if __name__ == "__main__":
    sys.exit(main())
