"""Which of the specs' topics a request is about. A small model does far better with one topic's few settings."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...core import SystemMessage, ToolCall, ToolSpec, UserMessage
from ...jobs import JobKind
from ...jobs.kinds import Topic
from ...retrieval.words import WORD
from ..checks.judge import NO, YES, Judge
from ..turn import Steps, Turn
from ..window import Prompt, worked
from .figures import stem

_PLAIN = {
    "Language model": "training a transformer, RNN or LSTM on text, or comparing their settings, loss or perplexity",
    "Other": "anything else, such as looking after jobs, an eval, or another kind of model",
}
_PLAIN_EXAMPLES = [
    ("is clipping any use? try it", "Language model"),
    ("make a diffusion model of my photos", "Other"),
    ("an LSTM against a transformer on essay.txt, 80 steps", "Language model"),
    ("run the same again, then score it", "Other"),
    ("muon at 0.02, or rmsprop at 0.005?", "Language model"),
    ("does a deeper model get a lower loss? 1 layer, then 6", "Language model"),
    ("sweep the step size over 0.5, 0.05 and 0.005", "Language model"),
    ("is my job done? show me its log", "Other"),
    ("compare widths of 24 and 72", "Language model"),
]
_STARTS = "Request: {}\nDoes it ask for a new machine-learning experiment or training run?"
_CHECKS = [
    (_STARTS.format(request), verdict)
    for request, verdict in [
        ("shrink the net by cutting small weights, 50 steps", YES),
        ("has it finished yet?", NO),
        ("can a small model copy a big one? find out", YES),
        ("do my homework on convolutions", NO),
        ("show me which neurons fire together", YES),
    ]
]
_LIKELY, _POSSIBLE = 0.6, 0.35


@dataclass(frozen=True)
class Focus:
    """A request's topic, and the tool that starts it."""

    topic: Topic
    tool: ToolSpec

    def is_named_in(self, request: str) -> bool:
        value = next(iter(self.topic.settings.values()))
        return isinstance(value, str) and f" {_in_words(value)} " in f" {_in_words(request)} "

    def narrowed(self, request: str) -> ToolSpec:
        """With only the topic's own settings, and any other that the request names."""
        topic, fields = self.topic, self.tool.input_schema["properties"]
        named = [
            name
            for name in fields
            if stem(name.replace("_", " ")) in request.lower() and name not in topic.settings
        ]
        properties = {name: dict(fields[name]) for name in [*topic.offered, *named]}
        for name, schema in properties.items():
            schema |= {"default": topic.settings[name]} if name in topic.settings else {}
            if name in topic.choices:
                schema |= {"enum": list(topic.choices[name]), "description": ""}
        changes = {
            "description": f"{topic.name}: {topic.description}.",
            "input_schema": {"properties": properties},
        }
        return self.tool.model_copy(update=changes | {"output_schema": None})

    def completed(self, call: ToolCall) -> ToolCall:
        """With the topic's settings where the call has none, or one that does not belong to the topic."""
        topic, own = self.topic, dict(call.arguments)
        for name, value in topic.settings.items():
            if (
                name not in own
                or name not in topic.offered
                or own[name] not in topic.choices.get(name, [own[name]])
            ):
                own[name] = value
        return call.model_copy(update={"arguments": own})


def _in_words(text: str) -> str:
    return " ".join(WORD.findall(text.lower()))


def _marks(topic: Topic) -> tuple[str, Sequence[str]]:
    """A topic is known by the values of its first setting."""
    name, value = next(iter(topic.settings.items()))
    return name, topic.choices.get(name, [str(value)])


def without_topics(tool: ToolSpec, kinds: Sequence[JobKind]) -> ToolSpec:
    """For a request on no topic, the tool as it is listed: without the values that would start one."""
    topics = [topic for kind in kinds for topic in kind.topics if tool.name == f"start_{kind.name}"]
    properties = {name: dict(schema) for name, schema in tool.input_schema["properties"].items()}
    for name, schema in properties.items():
        marks = {value for marked, values in map(_marks, topics) if marked == name for value in values}
        if hidden := marks.intersection(schema.get("enum", ())):
            sentences = schema["description"].split(". ")
            schema["enum"] = [value for value in schema["enum"] if value not in hidden]
            schema["description"] = ". ".join(s for s in sentences if not any(value in s for value in hidden))
    # A job's record is long, and the examples show all that a program needs of it.
    return tool.model_copy(
        update={"input_schema": tool.input_schema | {"properties": properties}, "output_schema": None}
    )


def find_focus(turn: Turn, kinds: Sequence[JobKind]) -> Steps[Focus | None]:
    tools = {spec.name: spec for spec in turn.tools.list_tools()}
    known = {topic.name: Focus(topic, tools[f"start_{kind.name}"]) for kind in kinds for topic in kind.topics}
    described = {name: each.topic.description for name, each in known.items()} | _PLAIN
    listed = "".join(f"\n- {name}: {description}" for name, description in described.items())
    examples = sorted([*((each.topic.request, name) for name, each in known.items()), *_PLAIN_EXAMPLES])
    fixed = [SystemMessage(f"Name the topic of the experiment that is asked for.{listed}"), *worked(examples)]
    choice = yield from turn.choose(
        "topic", Prompt(fixed, [UserMessage(turn.question)], lasting=True), list(described)
    )
    odds = choice.probabilities
    best = max(known, key=lambda name: (known[name].is_named_in(turn.question), odds[name]))
    if odds[best] < _LIKELY and not known[best].is_named_in(turn.question):
        return None
    # The choice is sure of itself even where the request is for no experiment at all.
    judge = Judge(turn, "topic check", "You sort requests.", _CHECKS)
    return known[best] if (yield from judge.says_yes(_STARTS.format(turn.question), _POSSIBLE)) else None
