"""The work of a training or eval job, in the job's own process."""

import os
import sys
from pathlib import Path

from pydantic import SecretStr

from ... import training
from ...agent import Aids
from ...core import SurefootError
from ...core.storage import write_atomically
from ...evals.spec import EvalSpec
from ...jobs.job import OUTPUT_FOLDER
from ...jobs.store import JobStore
from ...jobs.worker import Order, Report, Worker
from ...training.results import CHECKPOINT_FOLDER, PLOTS, PLOTS_FILE
from ..settings import Settings
from ..state import is_id
from .eval_kind import EvalKind
from .orders import without_credentials
from .suites import evaluate, sweep_plots
from .training_kind import TrainingKind


def work(folder: Path, worker: Worker) -> None:
    order, output = Order.read(folder), folder / OUTPUT_FOLDER
    settings = _settings(order, output)
    # A capped job is checked again, since a file may have become a link while it waited.
    store = JobStore(folder.parent)
    confined_to = store if (job := store.find(folder.name)) and job.caps else None
    if order.kind == "training":
        _train(
            TrainingKind(settings, confined_to).confined(training.TrainSpec.checked(**order.spec)),
            output,
            worker,
        )
    else:
        spec = EvalSpec.model_validate(order.spec)
        trainer = store.find(spec.model) if spec.model and is_id(spec.model) else None
        if trainer and trainer.state != "succeeded":
            raise SurefootError(f"Job {trainer.id}, which was to train its model, has not succeeded.")
        _evaluate(settings, EvalKind(settings, confined_to).confined(spec), output, worker)


def _train(spec: training.TrainSpec, output: Path, worker: Worker) -> None:
    latest: dict[str, int | float] = {}

    def report() -> None:
        checkpoint = output / CHECKPOINT_FOLDER
        worker.report(Report(metrics=latest, checkpoint=str(checkpoint) if checkpoint.exists() else None))

    def on_row(row: training.Row) -> None:
        latest.update(row.model_dump(include={"step", "train_loss", "val_loss"}, exclude_none=True))
        if row.val_loss is not None:
            print(
                f"Step {row.step}: train_loss {row.train_loss:.4f}, val_loss {row.val_loss:.4f}",
                file=sys.stderr,
            )
        report()

    try:
        trained = training.train(spec, output, worker.context, on_row)
    finally:
        report()  # A run that is stopped saves after its last row.
    worker.report(
        Report(
            state="succeeded",
            metrics=trained.metrics,
            checkpoint=str(trained.checkpoint),
            result=trained.model_dump(mode="json", exclude={"metrics", "checkpoint", "plots"}),
        )
    )


def _evaluate(settings: Settings, spec: EvalSpec, output: Path, worker: Worker) -> None:
    result = evaluate(settings, spec, worker.context)
    names = sorted(result.metrics, key=lambda name: name != result.main)  # `jobs list` shows the first.
    metrics = {name: result.metrics[name].value for name in names} | {"n": result.n}
    told = result.model_dump(mode="json")
    if plots := sweep_plots(spec, result):
        write_atomically(output / PLOTS_FILE, PLOTS.dump_json(plots))
    if gain := result.metrics.get("gain"):
        told["confirmed"] = True if gain.low > 0 else False if gain.high < 0 else None
    worker.report(Report(state="succeeded", metrics=metrics, result=told))


def _settings(order: Order, output: Path) -> Settings:
    """The job's folder is its state folder, so all that it writes is capped, carried and erased with it."""
    # A job from an earlier version may name an aid that is gone.
    without = [name for name in order.settings.get("without", ()) if hasattr(Aids, name)]
    settings = Settings.model_validate(order.settings | {"home": output, "without": without})
    url, key = os.environ.get("SUREFOOT_BASE_URL"), os.environ.get("SUREFOOT_API_KEY")
    if url and without_credentials(url) != settings.base_url:
        return settings  # These secrets are for another server.
    return settings.model_copy(
        update={"base_url": url or settings.base_url, "api_key": key and SecretStr(key)}
    )
