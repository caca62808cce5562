"""GRPO from a half-trained tool model, beside supervised training from the same model for the same time."""

from itertools import pairwise
from pathlib import Path

from ...core.plots import Line, Plot
from ...jobs.job import duration
from ..files import write_bytes
from ..recipe import Recipe
from ..results import Findings, Trained, read_rows
from ..spec import NEW_MODEL, TrainSpec
from .runs import Run

_BASE, _PACE, _SUPERVISED = "base", "pace", "supervised"
_FIRST_STEPS, _PACE_STEPS = 400, 12
_HALF_TRAINED, _MOST_STAGES = 0.3, 6
_SHARED = {"context", "seed", "device", "precision"}
_TELLING_GAIN = 0.05  # about the 95% interval of 300 problems


def base(recipe: Recipe) -> dict[str, Recipe]:
    """A short trial of GRPO gets as short a start."""
    steps = min(_FIRST_STEPS, 10 * recipe.steps)
    return {} if recipe.base_model else {_BASE: _by_example(recipe, {*NEW_MODEL}, steps=steps)}


def _half_trained(recipe: Recipe, run: Run) -> str:
    """A model learns to copy numbers all at once, at a step that varies, so it is trained in stages."""
    trained = run(_BASE, first := base(recipe)[_BASE])
    for stage in range(1, _MOST_STAGES if first.steps == _FIRST_STEPS else 0):
        if trained.metrics["accuracy"] < _HALF_TRAINED:
            more = {
                "base_model": str(trained.checkpoint),
                "seed": recipe.seed + stage,
                "steps": _FIRST_STEPS // 4,
            }
            trained = run(f"{_BASE}-{stage}", _by_example(recipe, set(), **more))
    return str(trained.checkpoint)


def study(recipe: Recipe, run: Run, folder: Path) -> Trained:
    start = recipe.base_model or _half_trained(recipe, run)
    rewarded = run("", recipe.changed(base_model=start))
    # Its data must be new to the model that it starts from.
    more = {"base_model": start, "seed": recipe.seed + _MOST_STAGES}
    if not (file := folder / _PACE / "steps").exists():  # Kept, so that a resumed run has the same length.
        run(_PACE, _by_example(recipe, set(), steps=_PACE_STEPS, **more))
        write_bytes(file, str(_steps_in(rewarded.metrics["seconds"], folder / _PACE)).encode())
    supervised = run(_SUPERVISED, _by_example(recipe, set(), steps=int(file.read_text()), **more))
    return rewarded.model_copy(update={"summary": []}).plus(_findings(rewarded, supervised))


def _by_example(recipe: Recipe, kept: set[str], **changes: object) -> Recipe:
    return Recipe.of(
        TrainSpec.checked(
            **recipe.model_dump(include=kept | _SHARED)
            | {"task": "tool-model", "early_stopping": 0}
            | changes
        )
    )


def _steps_in(seconds: float, trial: Path) -> int:
    """By the median step, since some also validate or warm up."""
    times = [row.seconds for row in read_rows(trial)]
    gaps = sorted(later - earlier for earlier, later in pairwise(times))
    return max(1, round(seconds / max(gaps[len(gaps) // 2], 0.01)))


def _findings(rewarded: Trained, supervised: Trained) -> Findings:
    before, ours, theirs = rewarded.metrics["accuracy_before"], rewarded.metrics, supervised.metrics
    gain = ours["accuracy"] - before
    summary = (
        f"On problems with unseen numbers, the model solved {before:.0%} at the start. "
        f"After {duration(ours['seconds'])} of GRPO it solves {ours['accuracy']:.0%}, and after "
        f"{duration(theirs['seconds'])} of supervised training instead, {theirs['accuracy']:.0%}. "
        "GRPO is told only whether a result is right, while supervised training is shown each call."
    )
    lines = [
        Line(name, [0, m["seconds"]], [before, m["accuracy"]])
        for name, m in (("GRPO", ours), ("supervised", theirs))
    ]
    metrics = {"accuracy": ours["accuracy"], "gain": gain, "supervised_accuracy": theirs["accuracy"]}
    return Findings(
        metrics=metrics | {"supervised_seconds": theirs["seconds"]},
        summary=[summary],
        confirmed=gain > 0 if abs(gain) > _TELLING_GAIN else None,
        plots=[Plot("Problems solved", "seconds of training", "accuracy", lines)],
    )
