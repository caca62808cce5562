"""Running a spec."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..core import CallContext, Progress
from .costs import estimate, estimate_one, require_room
from .curves import loss_plot, save_image
from .files import write_bytes
from .manifest import read_manifest
from .material import gather
from .parallel import train_in_processes
from .recipe import Recipe
from .results import CHECKPOINT_FOLDER, PLOTS, PLOTS_FILE, Row, Trained, read_rows
from .spec import TrainSpec
from .studies import carry_out

# Those whose defaults have changed since version 0.1.
_RETUNED = {"optimizer", "learning_rate", "schedule", "warmup_steps"}


def train(
    spec: TrainSpec,
    folder: Path,
    context: CallContext | None = None,
    on_row: Callable[[Row], None] = lambda row: None,
) -> Trained:
    """Train into `folder`, going on from what an earlier call left there. A cancelled run saves first."""
    context, folder = context or CallContext(), Path(folder).absolute()
    material = gather(_as_begun(spec, folder), context)
    require_room(estimate(material), folder)

    def run(name: str, recipe: Recipe) -> Trained:
        place, own = folder / name, replace(material, recipe=recipe)
        place.mkdir(mode=0o700, parents=True, exist_ok=True)
        told, rows = (_naming(context, name), lambda row: None) if name else (context, on_row)
        if recipe.processes > 1:
            return train_in_processes(recipe, place, told, rows)
        told.report("Preparing the model")
        from .trainer import run_trainer

        return run_trainer(own, estimate_one(own), place, told, rows)

    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    _draw(trained := carry_out(material.recipe, run, folder), folder)
    return trained


def _as_begun(spec: TrainSpec, folder: Path) -> TrainSpec:
    """A run keeps the defaults of the version that began it."""
    manifest = read_manifest(folder / CHECKPOINT_FOLDER)
    if manifest is None or manifest.task != spec.task:
        return spec
    return spec.model_copy(update={name: manifest.recipe[name] for name in _RETUNED - spec.model_fields_set})


def _naming(context: CallContext, name: str) -> CallContext:
    def relay(progress: Progress) -> None:
        context.on_progress(replace(progress, task=f"{progress.task} ({name.replace('-', ' ')})"))

    return CallContext(relay, context.cancel)


def _draw(trained: Trained, folder: Path) -> None:
    losses = loss_plot({"": read_rows(folder)})
    write_bytes(folder / PLOTS_FILE, PLOTS.dump_json(trained.plots))
    save_image([losses], trained.plot)
    save_image([losses, *trained.plots], trained.picture)
