"""`@tool`: one typed function gives a tool its schema, its validation and its body."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, ParamSpec, TypeVar, get_type_hints, overload

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from ..core import CallContext, Cancelled, SurefootError, ToolError, ToolResult, ToolSpec
from ..core.errors import describe_invalid
from .coroutines import awaited

P = ParamSpec("P")
R = TypeVar("R")

_CONTEXT_TYPES = (CallContext, CallContext | None)


class _WithoutTitles(GenerateJsonSchema):
    """Field titles repeat the field names, and every token of a schema is paid for in the prompt."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class Tool(Generic[P, R]):
    """A function that is also a toolset of one tool.

    The docstring is its description. A parameter annotated `CallContext` is filled in and hidden from the
    model. A returned pydantic model is the structured result, and any other value becomes `{"result": ...}`.
    The model reads the result as JSON, or as its `as_text()` if it has that method.
    """

    def __init__(self, function: Callable[P, R], **spec: Any) -> None:
        if unknown := spec.keys() - ToolSpec.model_fields.keys():
            raise TypeError(f"A tool has no setting named {min(unknown)!r}")
        self._function: Callable[..., R] = function
        hints = get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters
        if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters.values()):
            raise TypeError(f"Every parameter of {function.__name__} must be one that can be passed by name")
        self._context_names = [name for name in parameters if hints.get(name) in _CONTEXT_TYPES]
        fields: dict[str, Any] = {
            name: (hints.get(name, Any), ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in parameters.items()
            if name not in self._context_names
        }
        self._arguments = create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)
        returned: Any = hints.get("return", Any)
        self._wraps_result = not _is_model(returned)
        self._result: type[BaseModel] = (
            create_model("Result", result=(returned, ...)) if self._wraps_result else returned
        )
        defaults: dict[str, Any] = {"name": function.__name__, "description": inspect.getdoc(function) or ""}
        self.spec = ToolSpec(
            input_schema=_schema(self._arguments, "validation"),
            output_schema=_schema(self._result, "serialization"),
            **(defaults | spec),
        )

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._function(*args, **kwargs)

    def list_tools(self) -> Sequence[ToolSpec]:
        return [self.spec]

    def call_tool(
        self, name: str, arguments: Mapping[str, Any], context: CallContext | None = None
    ) -> ToolResult:
        if name != self.spec.name:
            return unknown_tool(name, [self.spec])
        try:
            parsed = dict(self._arguments.model_validate(arguments))
        except ValidationError as error:
            return ToolResult(text=describe_invalid(error), failure="invalid_arguments")
        injected = dict.fromkeys(self._context_names, context := context or CallContext())
        try:
            value = self._function(**parsed, **injected)
            return self._as_result(awaited(value, context) if inspect.iscoroutine(value) else value)
        except Cancelled:
            raise
        except SurefootError as error:
            return ToolResult(
                text=str(error), failure=error.kind if isinstance(error, ToolError) else "failed"
            )
        except (Exception, SystemExit) as error:
            return ToolResult(text=f"{type(error).__name__}: {error}", failure="failed")

    def _as_result(self, value: Any) -> ToolResult:
        model = self._result.model_validate({"result": value} if self._wraps_result else value)
        if isinstance(value, str):
            text = value
        elif hasattr(value, "as_text"):
            text = value.as_text()
        else:
            text = to_json(value).decode()
        return ToolResult(text=text, data=model.model_dump(mode="json"))


@overload
def tool(function: Callable[P, R], /) -> Tool[P, R]: ...
@overload
def tool(**spec: Any) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Callable[..., Any] | None = None, /, **spec: Any) -> Any:
    """Make a function a tool. Keywords set fields of its `ToolSpec`: `@tool(read_only=True)`."""
    return Tool(function, **spec) if function else lambda function: Tool(function, **spec)


def unknown_tool(name: str, known: Sequence[ToolSpec]) -> ToolResult:
    names = ", ".join(spec.name for spec in known) or "none"
    return ToolResult(
        text=f"There is no tool named {name!r}. The tools are: {names}.", failure="unknown_tool"
    )


def _is_model(annotation: Any) -> bool:
    return inspect.isclass(annotation) and issubclass(annotation, BaseModel)


def _schema(model: type[BaseModel], mode: Any) -> dict[str, Any]:
    schema = model.model_json_schema(mode=mode, schema_generator=_WithoutTitles)
    schema.pop("title", None)
    return schema
