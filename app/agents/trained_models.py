"""Using a model that was trained here."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...agent import NotesPolicy, Planner, ToolLoop
from ...agent.agent import Policy
from ...agent.turn import Steps, Turn
from ...agent.window import Prompt
from ...core import Answer, Draft, Request, Sampling, Toolset
from ...tools.calculator import calculate
from ..settings import Settings
from ..state import absolute

TEXT_SAMPLING = Sampling(temperature=0.8)
"""The likeliest tokens alone soon repeat themselves."""

_CONTINUED_TOKENS = 200
_CONTINUED_LABEL = "Not an answer, since this model has only learned to continue text:"


def suited_to(settings: Settings, policy: Policy) -> Policy:
    """A model trained from nothing cannot read the notes assistant's prompts, so it does what it has learned."""
    folder = absolute(settings.model.removeprefix("hf:"))
    if settings.base_url or not isinstance(policy, NotesPolicy | Planner) or not folder.is_dir():
        return policy
    from ...training import read_manifest
    from ...training.spec import LORA_KINDS

    manifest = read_manifest(folder)
    if manifest and manifest.recipe.get("architecture") == "encoder-decoder":
        return _translate
    if manifest is None or manifest.task in LORA_KINDS or isinstance(policy, Planner):
        return policy
    return _Calculating() if manifest.task in ("tool-model", "grpo") else _continue_question


def _translate(turn: Turn) -> Steps[Answer]:
    request = Request(max_tokens=turn.model.context_window // 2)
    reply = yield from turn.generate("translate", Prompt([], turn.messages), request, draft=True)
    return Answer(status="answered", answer=reply.text)


@dataclass
class _Calculating:
    tools: Sequence[Toolset] = (calculate,)

    def __call__(self, turn: Turn) -> Steps[Answer]:
        others = {spec.name for spec in turn.tools.list_tools()} - {calculate.spec.name}
        return ToolLoop()(turn, hidden=others)


def _continue_question(turn: Turn) -> Steps[Answer]:
    from ...models.continuation import continue_text
    from ...models.local import LocalModel

    assert isinstance(turn.model, LocalModel)
    sampling = turn.sampling if turn.sampling.temperature else TEXT_SAMPLING
    text, tokens = turn.question, min(_CONTINUED_TOKENS, turn.context.budget.tokens_left)
    for piece in continue_text(turn.model, turn.model.renderer.defuse(text), tokens, sampling, turn.context):
        text += piece
        yield Draft(piece)
    return Answer(status="answered", answer=f"{_CONTINUED_LABEL}\n{text.strip()}")
