"""`train`, whose flags are the fields of the training spec."""

from collections.abc import Iterator
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

from typer import Context, Option, Typer
from typer.core import TyperCommand
from typer.main import get_command

from .jobs import submit
from .options import Detach, Json, Notes, RayAddress, RayCpus, RayGpus

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

_OTHER_NAMES = {"learning_rate": ["--lr"], "base_model": ["--model"]}


def train(
    invoked: Context,
    notes: Notes = None,
    detach: Detach = False,
    ray_address: RayAddress = None,
    ray_cpus: RayCpus = 1,
    ray_gpus: RayGpus = 0,
    as_json: Json = False,
) -> None:
    """Train a small model on text files or your notes, as a job that you can stop and resume."""
    from ..app.settings import load_settings

    settings, fields = load_settings(notes=notes), invoked.meta["spec"]
    submit(settings, "training", fields, detach, as_json, ray_address, ray_cpus, ray_gpus)


class TrainCommand(TyperCommand):
    """Adds the spec's flags when they are first needed, so that no other command pays for importing it."""

    _spec_flags: list[Any] | None = None

    @property
    def params(self) -> list[Any]:
        if self._spec_flags is None:
            self._spec_flags = _spec_flags()
            self._params = self._spec_flags + self._params
        return self._params

    @params.setter
    def params(self, params: list[Any]) -> None:  # pyright: ignore[reportIncompatibleVariableOverride]
        self._params = params

    def invoke(self, ctx: Any) -> Any:
        values = {flag.name: ctx.params.pop(flag.name) for flag in self._spec_flags or ()}
        ctx.meta["spec"] = {
            name: value for name, value in values.items() if value not in (None, False, (), [])
        }
        return super().invoke(ctx)


def _spec_flags() -> list[Any]:
    """They take text and have no defaults, which leaves all checking and choosing to the spec."""
    from ..training.spec import TrainSpec

    def flags() -> None: ...

    flags.__annotations__ = {name: _flag(name, field) for name, field in TrainSpec.model_fields.items()}
    flags.__dict__["__signature__"] = Signature(
        [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in flags.__annotations__]
    )
    holder = Typer(add_completion=False)
    holder.command()(flags)
    return list(get_command(holder).params)


def _flag(name: str, field: "FieldInfo") -> Any:
    names = [f"--{name.replace('_', '-')}", *_OTHER_NAMES.get(name, [])]
    has_default = not (field.default is None or field.default is False or field.default == ())
    meaning = f"{field.description} Default {field.default}." if has_default else field.description
    if field.annotation is bool:
        return Annotated[bool | None, Option(*names, help=meaning)]
    if get_origin(field.annotation) is tuple:
        return Annotated[list[str] | None, Option(*names, metavar="PATH", help=meaning)]
    return Annotated[str | None, Option(*names, metavar="|".join(_forms(field.annotation)), help=meaning)]


def _forms(annotation: Any) -> Iterator[str]:
    if get_origin(annotation) is Literal:
        yield from map(str, get_args(annotation))
    elif annotation in (names := {int: "N", float: "X", str: "NAME"}):
        yield names[annotation]
    else:
        for member in get_args(annotation):
            yield from _forms(member)
