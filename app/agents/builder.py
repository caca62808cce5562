"""The model, the code runner and an agent, each as the settings describe it."""

from collections.abc import Sequence
from typing import Any

from ...agent import Agent, Aids, Limits, Policy
from ...agent.turn import Approve
from ...core import CallContext, Model, Sampling, Toolset
from ...core.tools import ToolCall, ToolSpec
from ...models import load_model
from ...tools import Toolbox
from ...tools.code import CodeRunner
from ..resident.client import resident_model
from ..settings import Settings
from ..state import writing_to
from .trained_models import suited_to

_HELPER_MODEL_BYTES = 0.4e9  # the embedder


def open_code_runner(settings: Settings) -> CodeRunner:
    with writing_to(settings.home):
        return CodeRunner(settings.home / "files")


def open_model(settings: Settings, context: CallContext) -> Model:
    context.report("Preparing the model")  # Importing torch takes seconds, and reports nothing.
    options: dict[str, Any] = {
        "device": settings.device,
        "precision": settings.precision,
        "context_window": settings.context_window,
        "reserve_bytes": _HELPER_MODEL_BYTES,
    }
    if not settings.base_url and (model := resident_model(settings, options, context)):
        return model
    api_key = settings.api_key.get_secret_value() if settings.api_key else None
    return load_model(settings.model, base_url=settings.base_url, api_key=api_key, **options, context=context)


def build_agent(
    settings: Settings,
    model: Model,
    policy: Policy,
    external: Sequence[Toolset] = (),
    ask_user: Approve | None = None,
) -> Agent:
    def approve(spec: ToolSpec, call: ToolCall) -> bool:
        return settings.allows(spec.name) or (ask_user is not None and ask_user(spec, call))

    default = Limits()
    limits = Limits(
        steps=settings.max_steps or default.steps,
        tokens=settings.max_tokens or default.tokens,
        seconds=settings.max_seconds or default.seconds,
        repeats=settings.max_repeats or default.repeats,
        calls=settings.max_calls or default.calls,
    )
    aids, sampling = Aids.without(settings.without), Sampling(settings.temperature, seed=settings.seed)
    policy = suited_to(settings, policy)
    tools = [_Allowed(each, settings) for each in external]
    return Agent(
        model,
        tools,
        policy=policy,
        limits=limits,
        aids=aids,
        effort=settings.effort,
        sampling=sampling,
        approve=approve,
    )


class _Allowed(Toolbox):
    """A tool that the settings allow needs no approval, and so its server's word that it only reads counts."""

    def __init__(self, tools: Toolset, settings: Settings) -> None:
        super().__init__(tools)
        self._specs = [
            spec.model_copy(update={"needs_approval": False}) if settings.allows(spec.name) else spec
            for spec in self._specs
        ]
