"""Running a spec."""

from collections.abc import Callable
from pathlib import Path

from ..core import CallContext
from .material import gather
from .parallel import train_in_processes
from .planning import estimate, require_room
from .results import Row, Trained
from .spec import TrainSpec


def train(
    spec: TrainSpec,
    folder: Path,
    context: CallContext | None = None,
    on_row: Callable[[Row], None] = lambda row: None,
) -> Trained:
    """Train into `folder`, going on from what an earlier call left there. A cancelled run saves first."""
    context, folder = context or CallContext(), Path(folder).absolute()
    material = gather(spec, context)
    planned = estimate(material)
    require_room(planned, folder)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if spec.processes > 1:
        return train_in_processes(material.recipe, folder, context, on_row)
    context.report("Preparing the model")
    from .trainer import run_trainer

    return run_trainer(material, planned, folder, context, on_row)
