"""The parent's side: telling a wish for jobs from a question about training, and handing the wish over."""

from pathlib import Path

from ...core import Answer, SystemMessage, ToolCall, UserMessage
from ..classifying import Classifier, Features
from ..deciding import worked
from ..fitting import Prompt, clip
from ..turn import Steps, Turn
from .actions import Action, chat_examples
from .reports import Report

DELEGATE = "delegate"

_JOB, _OTHER = "That is for the training jobs.", "That is a study question."
_FIXED = [
    SystemMessage(
        "You are a student's assistant. You answer study questions from their notes. You can also run real "
        "training jobs and evals, and look after them. Say which kind of message this is."
    ),
    *worked(
        [
            ("why does momentum speed up training?", _OTHER),
            ("is momentum any use? run it and see", _JOB),
            ("how's my run doing", _JOB),
            ("compare gelu and relu for me", _OTHER),
            ("how many steps was the model in week 2 trained for", _OTHER),
            ("train a 3-layer model for 700 iterations", _JOB),
            ("plot a cosine schedule in python", _OTHER),
            ("sgd against rmsprop, 70 steps each", _JOB),
            ("cancel that job", _JOB),
            ("does weight decay help, according to my notes?", _OTHER),
        ]
    ),
]
_JUDGED_CHARS = 800
_RECENT_TURNS = 5
# Below this the language model is not asked, so an ordinary answer takes no longer and is not changed.
_WORTH_ASKING = 0.25


class Gate:
    """`ordinary` are examples of the messages that the parent answers itself."""

    def __init__(self, features: Features, store: Path, ordinary: list[str]) -> None:
        examples = [*chat_examples(), *((message, Action.OTHER) for message in ordinary)]
        self.classifier = Classifier(features, store / "job-requests.json", examples, pair_weight=0.15)

    def is_for_jobs(self, turn: Turn) -> Steps[bool]:
        odds = self.classifier.probabilities(turn.question)
        recent = [each for each in turn.history[-_RECENT_TURNS:] if _is_delegated(each.answer)]
        may_repeat = bool(recent) and recent[-1] is turn.history[-1]
        prior = 1 - odds[Action.OTHER] - (0 if may_repeat else odds[Action.AGAIN])
        if prior < _WORTH_ASKING:
            return False
        earlier = [worked([(clip(each.question, _JUDGED_CHARS), _JOB)]) for each in recent[-1:]]
        prompt = Prompt(_FIXED, [UserMessage(clip(turn.question, _JUDGED_CHARS))], earlier, lasting=True)
        scored = (yield from turn.choose("gate", prompt, [_JOB, _OTHER])).probabilities
        return prior * scored[_JOB] > (1 - prior) * scored[_OTHER]


def _is_delegated(answer: Answer) -> bool:
    return any(call.name == DELEGATE for call in answer.tool_calls)


def hand_over(turn: Turn) -> Steps[Answer]:
    """The report is passed on as it is, so that no figure goes through the model."""
    result = yield from turn.call(ToolCall(name=DELEGATE, arguments={"task": turn.question}))
    if result.failure:
        return Answer(status="stopped", answer=result.text, reason="tool_failed")
    return Report.model_validate(result.data)
