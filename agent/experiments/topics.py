"""Which of the specs' topics a request is about. A small model picks one far better than it recalls its settings."""

from collections.abc import Sequence

from ...core import SystemMessage, ToolCall, UserMessage
from ...jobs import JobKind
from ..turn import Steps, Turn
from ..window import Prompt, worked

_PLAIN = {
    "Language model": "training a transformer, RNN or LSTM on text, or comparing its settings",
    "Other": "anything else, such as looking after jobs, an eval, or another kind of model",
}
_PLAIN_EXAMPLES = [
    ("is clipping any use? try it", "Language model"),
    ("make a diffusion model of my photos", "Other"),
    ("an LSTM against a transformer on essay.txt, 80 steps", "Language model"),
    ("run the same again, then score it", "Other"),
    ("compare widths of 24 and 72", "Language model"),
]
_SURE = 0.5


def usual_call(turn: Turn, kinds: Sequence[JobKind]) -> Steps[ToolCall | None]:
    """That of the request's topic, if it has one."""
    topics = {topic.name: (kind, topic) for kind in kinds for topic in kind.topics}
    described = {name: topic.description for name, (_, topic) in topics.items()} | _PLAIN
    listed = "".join(f"\n- {name}: {description}" for name, description in described.items())
    examples = sorted([*((topic.request, name) for name, (_, topic) in topics.items()), *_PLAIN_EXAMPLES])
    fixed = [SystemMessage(f"Name the topic of the experiment that is asked for.{listed}"), *worked(examples)]
    choice = yield from turn.choose(
        "topic", Prompt(fixed, [UserMessage(turn.question)], lasting=True), list(described)
    )
    if choice.best not in topics or choice.probabilities[choice.best] < _SURE:
        return None
    kind, topic = topics[choice.best]
    return ToolCall(name=f"start_{kind.name}", arguments=dict(topic.settings))
