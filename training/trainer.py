"""The training loop: steps, validation, early stopping, saves, and the final figures."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import torch

from ..core import CallContext, Cancelled, SurefootError
from ..models.placement import choose_placement, free_memory
from .costs import Plan, require_memory
from .data.corpus import digest
from .data.sequences import count_scored
from .files import write_bytes
from .hardware import cpu_precision
from .layer_probe import LayerProbe, layer_findings
from .learner import Learner
from .manifest import MANIFEST_FILE, Manifest
from .material import Material
from .objectives import NextToken
from .recipe import Recipe
from .results import CHECKPOINT_FOLDER, PICTURE_FILE, PLOT_FILE, ROWS_FILE, Row, Trained
from .state import History, State, save_checkpoint
from .subjects import subject_of

_ROWS = 100
_PROBES = 10
_SAVE_SECONDS = 60
_FEWEST_SAMPLED_TOKENS = 4096
# Twenty validations then take a twentieth of the run, as a forward pass is a third of a step.
_TRAINED_FOR_EACH_SAMPLED = 150
# Twice the loss of guessing among 30,000 tokens.
_DIVERGED_LOSS = 20
_OUT_OF_MEMORY = ("out of memory", "allocate memory")  # torch raises these as plain RuntimeErrors


def run_trainer(
    material: Material, plan: Plan, folder: Path, context: CallContext, on_row: Callable[[Row], None]
) -> Trained:
    try:
        return _Trainer(material, plan, folder, context, on_row).run()
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError) or any(words in str(error) for words in _OUT_OF_MEMORY):
            raise SurefootError(
                "Training ran out of memory. Close other programs and resume, or lower batch_size or context."
            ) from error
        raise


class _Trainer:
    def __init__(
        self,
        material: Material,
        plan: Plan,
        folder: Path,
        context: CallContext,
        on_row: Callable[[Row], None],
    ) -> None:
        self._recipe = recipe = material.recipe
        self._material, self._plan, self._folder = material, plan, folder
        self._context, self._on_row = context, on_row
        device, precision = _placement(recipe, plan)
        torch.manual_seed(recipe.seed)
        self._subject = subject_of(material, precision, context)
        self._learner = self._subject.learner or Learner(recipe, self._subject, device, precision)
        self._state = State(History(identity=_identity(material)), self._learner)
        self._state.restore(folder)
        self._started = time.monotonic() - self._state.history.seconds
        self._saved_at = time.monotonic()
        held_out = self._subject.held_out
        sampled = max(
            _FEWEST_SAMPLED_TOKENS // material.sequence_length + 1,
            recipe.steps * recipe.batch_size // _TRAINED_FOR_EACH_SAMPLED,
        )
        self._sample = held_out[:: max(1, len(held_out) // sampled)]

    def run(self) -> Trained:
        history, steps = self._state.history, self._recipe.steps
        while history.step < steps and not self._has_stalled():
            self._context.report("Training", history.step, steps)
            if self._learner.summed(self._context.cancel.is_set()):
                self._save_state()
                raise Cancelled
            self._take_step()
            if history.step % math.ceil(steps / _ROWS) == 0 or history.step == steps:
                self._add_row()
            if time.monotonic() - self._saved_at > _SAVE_SECONDS:
                self._save_state()
        self._context.report("Validating")
        return self._finish()

    def _take_step(self) -> None:
        history, steps = self._state.history, self._recipe.steps
        step = history.step + 1
        is_probed = step in (1, steps) or step % math.ceil(steps / _PROBES) == 0
        probe = LayerProbe(self._subject.layers) if is_probed and self._subject.layers else None
        history.recent_losses.append(self._finite(self._learner.step(step, probe), step))
        history.step = step
        if probe:
            history.layers[step] = probe.readings

    @property
    def _kept_step(self) -> int:
        history = self._state.history
        return history.best_step if self._recipe.early_stopping else history.step

    def _has_stalled(self) -> bool:
        history, patience = self._state.history, self._recipe.early_stopping
        best = history.best_step
        return 0 < patience <= sum(step > best for step in history.validations)

    def _add_row(self) -> None:
        recipe, history = self._recipe, self._state.history
        is_due = (len(history.rows) + 1) % (_ROWS // recipe.usual.validations) == 0
        validates = is_due or history.step == recipe.steps
        row = Row(
            step=history.step,
            train_loss=fmean(history.recent_losses),
            val_loss=self._finite(self._learner.measure(self._sample), history.step) if validates else None,
            learning_rate=recipe.rate_at(history.step),
            seconds=round(time.monotonic() - self._started, 2),
        )
        history.rows.append(row)
        history.recent_losses.clear()
        if validates:
            if recipe.early_stopping and history.best_step == row.step:
                self._state.keep_as_best()
            # The checkpoint goes first. Killed between the two, the run does these steps again.
            if self._kept_step == row.step and history.validations[row.step] <= _DIVERGED_LOSS:
                self._save_checkpoint()
            self._save_state()
        self._on_row(row)

    def _finite(self, loss: float, step: int) -> float:
        if not math.isfinite(loss):
            raise self._diverged(f"at step {step} the loss or its gradient is NaN or infinite")
        return loss

    def _diverged(self, cause: str) -> SurefootError:
        checkpoint = self._folder / CHECKPOINT_FOLDER
        kept = f" The last good checkpoint is {checkpoint}" if checkpoint.exists() else ""
        return SurefootError(
            f"Training diverged: {cause}. Try a learning_rate below {self._recipe.learning_rate:g}.{kept}"
        )

    def _save_checkpoint(self) -> None:
        if self._learner.rank:
            return
        recipe, checkpoint = self._recipe, self._folder / CHECKPOINT_FOLDER
        manifest = Manifest(
            task=recipe.task,
            base_model=recipe.base_model,
            recipe=recipe.model_dump(),
            sources=self._material.sources,
        )
        files = self._subject.files | {MANIFEST_FILE: manifest.model_dump_json(indent=2).encode()}
        save_checkpoint(checkpoint, files, self._subject.weights())

    def _save_state(self) -> None:
        history, self._saved_at = self._state.history, time.monotonic()
        history.seconds = self._saved_at - self._started
        if self._learner.rank == 0:
            self._state.save(self._folder)
            write_bytes(
                self._folder / ROWS_FILE, "".join(f"{r.model_dump_json()}\n" for r in history.rows).encode()
            )

    def _finish(self) -> Trained:
        recipe, history, held_out = self._recipe, self._state.history, self._subject.held_out
        self._state.set_weights(self._state.best)
        loss = self._finite(self._learner.measure(held_out), history.step)
        if (worst := max(loss, history.validations[self._kept_step])) > _DIVERGED_LOSS:
            raise self._diverged(f"the validation loss is {worst:.3g}, far worse than guessing")
        metrics: dict[str, int | float] = {"val_loss": loss}
        if isinstance(self._subject.objective, NextToken):
            metrics["perplexity"] = math.exp(loss)
        if "perplexity" in metrics and (characters := sum(len(d.held_out) for d in self._material.documents)):
            metrics["bits_per_char"] = loss * count_scored(held_out) / characters / math.log(2)
        metrics |= {
            "train_loss": history.rows[-1].train_loss,
            "steps": history.step,
            "best_step": self._kept_step,
            "parameters": self._plan.parameters,
            "val_tokens": count_scored(held_out),
            "epochs": round(history.step * recipe.batch_size / len(self._subject.examples), 2),
            "seconds": round(time.monotonic() - self._started, 1),
        }
        places = {"checkpoint": CHECKPOINT_FOLDER, "plot": PLOT_FILE, "picture": PICTURE_FILE}
        trained = Trained.model_validate(
            {"metrics": metrics} | {k: self._folder / v for k, v in places.items()}
        )
        return trained.plus(layer_findings(history.layers)).plus(self._learner.findings())


def _placement(recipe: Recipe, plan: Plan) -> tuple[torch.device, str]:
    placement = choose_placement(recipe.device, allow_packed=False)
    # A model of this size keeps an Apple GPU waiting, so it is used only if asked for.
    if placement.device == "cpu" or (placement.device, recipe.device) == ("mps", "auto"):
        return torch.device("cpu"), cpu_precision(recipe)
    require_memory(plan, free_memory(placement.device))
    best = "bfloat16" if placement.precision == "bfloat16" else "float32"
    return torch.device(placement.device), best if recipe.precision == "auto" else recipe.precision


def _identity(material: Material) -> str:
    """A run may go on with other hardware, and with its data in another place."""
    ignored = {"data", "device", "precision", "processes"}
    if material.recipe.architecture == "transformer":  # Version 0.1 had no other, and no such field.
        ignored.add("architecture")
    if material.tokenizer is not None and material.recipe.base_model:  # It may lie in the job's folder.
        ignored.add("base_model")
    recipe = material.recipe.model_dump_json(exclude=ignored)
    return digest(" ".join([recipe, *(source.sha256 for source in material.sources)]))
