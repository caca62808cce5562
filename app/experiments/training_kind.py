"""Training as a kind of job: what is checked and fixed before one exists."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ... import training
from ...jobs import JobKind, Plan
from ...jobs.store import JobStore
from ...training.spec import FINETUNE_BASE, LORA_KINDS, TrainSpec
from ...training.studies import hypothesis_of
from ...training.topics import TOPICS
from ..settings import Settings
from . import orders
from .confinement import Confinement
from .training_data import OpenTools, with_data

_SHOWN_SKIPS = 5


class TrainingKind:
    """With a job store in `confined_to`, specs are held to a `Confinement`."""

    def __init__(
        self, settings: Settings, confined_to: JobStore | None = None, tools: OpenTools = tuple
    ) -> None:
        self._settings, self._store, self._tools = settings, confined_to, tools

    @property
    def kind(self) -> JobKind:
        description = (
            "Train a small transformer, RNN, LSTM, encoder-decoder or word vectors, or try a scaling law, a recall "
            "task, a tool model, finetuning, a reward model, DPO or GRPO.\nIt runs in the background, and the job is "
            "returned at once. Give only the settings that matter: the defaults are good."
        )
        # The recorded runs quote notes of any scope, and the rest is the user's to share out.
        withheld = ("from_runs", "device", "processes")
        return JobKind("training", description, TrainSpec, self._plan, withheld, TOPICS)

    def confined(self, spec: TrainSpec) -> TrainSpec:
        if not self._store:
            return spec
        allowed = Confinement(self._settings, self._store)
        changes: dict[str, Any] = {"data": tuple(str(allowed.path(path)) for path in spec.data)}
        if base := spec.base_model or (FINETUNE_BASE if spec.kind in LORA_KINDS else None):
            changes["base_model"] = allowed.model(base)
        return spec.model_copy(update=changes)

    def _plan(self, fields: Mapping[str, Any], on_cluster: bool) -> Plan:
        orders.refuse_withheld(fields, self.kind, self._store)
        spec = with_data(self._settings, self.confined(TrainSpec.checked(**fields)), self._tools)
        plan = training.plan(spec, self._settings.home, here=not on_cluster)
        remarks = [f"Left out {path}: {cause}." for path, cause in plan.skipped[:_SHOWN_SKIPS]]
        if len(plan.skipped) > _SHOWN_SKIPS:
            remarks.append(f"Left out {len(plan.skipped) - _SHOWN_SKIPS:,} more files.")
        inputs = (
            orders.inputs(spec.data, [spec.base_model]) - {Path(path) for path, _ in plan.skipped}
            if on_cluster
            else ()
        )
        return Plan(
            plan.recipe,
            orders.COMMAND,
            seconds=None if on_cluster else plan.seconds,
            disk_bytes=plan.disk_bytes,
            inputs=inputs,
            settings=orders.stored(self._settings),
            hypothesis=hypothesis_of(plan.recipe),
            remarks=[*remarks, f"{plan.parameters:,} parameters, {plan.recipe.steps:,} steps."],
        )
