"""Training and evals as kinds of job: what is checked and fixed before one exists."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, ValidationError, create_model

from .. import training
from ..core import SurefootError, ToolError
from ..core.hub import fetch_model
from ..evals.spec import EvalSpec
from ..jobs import JobKind, Plan
from ..jobs.store import JobStore
from ..tools.function import describe_invalid
from ..training.spec import FINETUNE_BASE, TrainSpec
from . import evaluating
from .confining import Confinement, readable_files
from .lessons import with_data
from .settings import Settings
from .state import absolute, absolute_if_folder, is_id

_COMMAND = ("-m", "surefoot.cli", "jobs", "work")
_NOT_STORED = {"home", "api_key", "mcp_config", "allow_tools"}
_SHOWN_SKIPS = 5


class JobKinds:
    """With `confined_to`, the folder of a job store, specs are held to a `Confinement`."""

    def __init__(self, settings: Settings, confined_to: Path | None = None) -> None:
        self._settings = settings
        self._store = confined_to and JobStore(confined_to)

    @property
    def training(self) -> JobKind:
        description = (
            "Start training a small language model in the background, on the user's notes unless data is "
            "given. Returns the job at once. Give only the settings that matter: the defaults are good."
        )
        # The recorded runs quote notes of any scope, and the rest is the user's to share out.
        return JobKind(
            "training", description, TrainSpec, self._plan_training, ("from_runs", "device", "processes")
        )

    @property
    def eval(self) -> JobKind:
        description = (
            "Start an eval suite in the background. Returns the job at once. To evaluate a model that a "
            "training job made, give that job's id as model."
        )
        names: Any = Literal[
            tuple(suite.name for suite in evaluating.SUITES if suite is not evaluating.TASKS)
        ]  # type: ignore[valid-type]
        offered = create_model("EvalSpec", __base__=EvalSpec, suite=(names, Field(description="The suite.")))
        return JobKind("eval", description, offered, self._plan_eval, ("fresh", "parallel"))

    def confined_training(self, spec: TrainSpec) -> TrainSpec:
        if not self._store:
            return spec
        allowed = Confinement(self._settings, self._store)
        changes: dict[str, Any] = {"data": tuple(str(allowed.path(path)) for path in spec.data)}
        if spec.task == "finetune":
            changes["base_model"] = allowed.model(spec.base_model or FINETUNE_BASE)
        return spec.model_copy(update=changes)

    def confined_eval(self, spec: EvalSpec) -> EvalSpec:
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

    def _plan_training(self, fields: Mapping[str, Any], on_cluster: bool) -> Plan:
        self._refuse_withheld(fields, self.training)
        spec = with_data(self._settings, self.confined_training(TrainSpec.checked(**fields)))
        plan = training.plan(spec, self._settings.home, here=not on_cluster)
        remarks = [f"Left out {path}: {cause}." for path, cause in plan.skipped[:_SHOWN_SKIPS]]
        if len(plan.skipped) > _SHOWN_SKIPS:
            remarks.append(f"Left out {len(plan.skipped) - _SHOWN_SKIPS:,} more files.")
        inputs = (
            _inputs(spec.data, [spec.base_model]) - {Path(path) for path, _ in plan.skipped}
            if on_cluster
            else ()
        )
        return Plan(
            plan.recipe,
            _COMMAND,
            seconds=None if on_cluster else plan.seconds,
            disk_bytes=plan.disk_bytes,
            inputs=inputs,
            settings=_stored(self._settings),
            remarks=[*remarks, f"{plan.parameters:,} parameters, {plan.recipe.steps:,} steps."],
        )

    def _plan_eval(self, fields: Mapping[str, Any], on_cluster: bool) -> Plan:
        self._refuse_withheld(fields, self.eval)
        try:
            spec = self.confined_eval(EvalSpec.model_validate(fields))
        except ValidationError as error:
            raise SurefootError(f"Bad eval spec: {describe_invalid(error)}.") from None
        settings, model = self._settings, absolute_if_folder(spec.model or self._settings.model)
        if self._store and model != settings.model and (Path(model).is_absolute() or is_id(model)):
            settings = settings.model_copy(update={"base_url": None})  # No server has our checkpoint.
        suite = spec.suite if _is_built_in(spec.suite) else absolute(spec.suite)
        data = spec.data and str(absolute(spec.data))
        evaluating.check(settings, spec)
        if not settings.base_url:
            _check_if_folder(model)
        # A job has a log of its own, so it starts fresh anyway, and `fresh` would undo a resume.
        spec = spec.model_copy(update={"suite": str(suite), "data": data, "model": model, "fresh": False})
        inputs = set()
        if on_cluster:
            notes = map(str, settings.notes if evaluating.uses_notes(spec) else ())
            inputs = _inputs([spec.suite, data, *notes], [model, settings.embedder])
        return Plan(spec, _COMMAND, inputs=inputs, settings=_stored(settings))

    def _refuse_withheld(self, fields: Mapping[str, Any], kind: JobKind) -> None:
        for name in kind.withheld if self._store else ():
            if fields.get(name, default := kind.spec.model_fields[name].default) != default:
                raise ToolError(f"Only the user can set {name}.", "denied")


def without_credentials(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


def _stored(settings: Settings) -> dict[str, Any]:
    """A job runs, and resumes, with the settings of its start."""
    return settings.model_dump(mode="json", exclude=_NOT_STORED) | {
        "base_url": settings.base_url and without_credentials(settings.base_url),
        "model": absolute_if_folder(settings.model),
        "embedder": absolute_if_folder(settings.embedder),
        "job_models": [absolute_if_folder(name) for name in settings.job_models],
    }


def _check_if_folder(model: str) -> None:
    """A Hub id is left to the job, which may have to download it."""
    if (source := model.removeprefix("hf:")).startswith((".", "/", "~")):
        fetch_model(source)


def _is_built_in(suite: str) -> bool:
    return any(known.name == suite for known in evaluating.SUITES)


def _inputs(data: Iterable[str | None], models: Iterable[str | None]) -> set[Path]:
    """A name that is no absolute path, such as a Hub id, stands for no file."""

    def paths(names: Iterable[str | None]) -> list[Path]:
        return [path for name in names if name and (path := Path(name.removeprefix("hf:"))).is_absolute()]

    # A model's files may be links, as in the Hub's cache.
    of_models = {file for folder in paths(models) for file in folder.rglob("*") if file.is_file()}
    return of_models.union(*map(readable_files, paths(data)))
