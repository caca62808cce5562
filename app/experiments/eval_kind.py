"""Evals as a kind of job: what is checked and fixed before one exists."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, create_model

from ...core import SurefootError, ToolError
from ...core.errors import describe_invalid
from ...core.hub import fetch_model
from ...evals.spec import TOPICS, EvalSpec
from ...evals.sweeps import hypothesis_of
from ...jobs import JobKind, Plan
from ...jobs.store import JobStore
from ..settings import Settings
from ..state import absolute, absolute_if_folder, is_id
from . import orders, suites
from .confinement import Confinement


class EvalKind:
    """With a job store in `confined_to`, specs are held to a `Confinement`."""

    def __init__(self, settings: Settings, confined_to: JobStore | None = None) -> None:
        self._settings, self._store = settings, confined_to

    @property
    def kind(self) -> JobKind:
        description = (
            "Score a model on an eval suite, also against the number of examples or of samples.\nIt runs in the "
            "background, and the job is returned at once. To evaluate a model that a training job made, give that "
            "job's id as model."
        )
        names: Any = Literal[tuple(suite.name for suite in suites.SUITES if suite is not suites.TASKS)]  # type: ignore[valid-type]
        offered = create_model("EvalSpec", __base__=EvalSpec, suite=(names, Field(description="The suite.")))
        return JobKind("eval", description, offered, self._plan, ("fresh", "parallel"), TOPICS)

    def confined(self, spec: EvalSpec) -> EvalSpec:
        if not self._store:
            return spec
        if not _is_built_in(spec.suite) or (spec.data or "").lower().endswith(".py"):
            raise ToolError("Only the built-in suites can be started here, and no Python file.", "denied")
        allowed = Confinement(self._settings, self._store)
        data = spec.data and str(allowed.path_without_links(spec.data))
        model = spec.model or self._settings.model
        # Jobs run in order, so the id will name a checkpoint by the time that this one starts.
        model = model if allowed.is_in_training(model) else allowed.model(model)
        return spec.model_copy(update={"data": data, "model": model})

    def _plan(self, fields: Mapping[str, Any], on_cluster: bool) -> Plan:
        orders.refuse_withheld(fields, self.kind, self._store)
        try:
            spec = self.confined(EvalSpec.model_validate(fields))
        except ValidationError as error:
            raise SurefootError(f"Bad eval spec: {describe_invalid(error)}.") from None
        settings, model = self._settings, absolute_if_folder(spec.model or self._settings.model)
        if self._store and model != settings.model and (Path(model).is_absolute() or is_id(model)):
            settings = settings.model_copy(update={"base_url": None})  # No server has our checkpoint.
        suite = spec.suite if _is_built_in(spec.suite) else absolute(spec.suite)
        data = spec.data and str(absolute(spec.data))
        suites.check(settings, spec)
        if not settings.base_url:
            _check_if_folder(model)
        # A job has a log of its own, so it starts fresh anyway, and `fresh` would undo a resume.
        spec = spec.model_copy(update={"suite": str(suite), "data": data, "model": model, "fresh": False})
        inputs = set()
        if on_cluster:
            notes = map(str, settings.notes if suites.uses_notes(spec) else ())
            inputs = orders.inputs([spec.suite, data, *notes], [model, settings.embedder])
        return Plan(
            spec,
            orders.COMMAND,
            inputs=inputs,
            settings=orders.stored(settings),
            hypothesis=hypothesis_of(spec),
        )


def _check_if_folder(model: str) -> None:
    """A Hub id is left to the job, which may have to download it."""
    if (source := model.removeprefix("hf:")).startswith((".", "/", "~")):
        fetch_model(source)


def _is_built_in(suite: str) -> bool:
    return any(known.name == suite for known in suites.SUITES)
