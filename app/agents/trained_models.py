"""Using a model that was trained here."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...agent import NotesPolicy, ToolLoop
from ...agent.agent import Policy
from ...agent.turn import Steps, Turn
from ...core import Answer, Draft, Sampling, Toolset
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
    if settings.base_url or not isinstance(policy, NotesPolicy) or not folder.is_dir():
        return policy
    from ...training import read_manifest

    manifest = read_manifest(folder)
    if manifest is None or manifest.task == "finetune":
        return policy
    return _Calculating() if manifest.task == "tool-model" else _continue_question


@dataclass
class _Calculating:
    tools: Sequence[Toolset] = (calculate,)

    def __call__(self, turn: Turn) -> Steps[Answer]:
        others = {spec.name for spec in turn.tools.list_tools()} - {calculate.spec.name}
        return ToolLoop()(turn, hidden=others)


def _continue_question(turn: Turn) -> Steps[Answer]:
    from ...models.continuing import continue_text
    from ...models.local import LocalModel

    assert isinstance(turn.model, LocalModel)
    sampling = turn.sampling if turn.sampling.temperature else TEXT_SAMPLING
    text, tokens = turn.question, min(_CONTINUED_TOKENS, turn.context.budget.tokens_left)
    for piece in continue_text(turn.model, turn.model.renderer.defuse(text), tokens, sampling, turn.context):
        text += piece
        yield Draft(piece)
    return Answer(status="answered", answer=f"{_CONTINUED_LABEL}\n{text.strip()}")
