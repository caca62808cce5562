"""What a smaller model can learn from the steps of recorded runs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from random import Random

from ...core import (
    Agreed,
    AssistantMessage,
    CallFinished,
    Checked,
    Choice,
    Message,
    Prompted,
    Reply,
    ToolSpec,
)
from ...models.chat import examples_digest, without_examples
from .chats import Chat

# With this many lessons behind them, worked examples are left out of the prompt, in training and in use.
# They are four fifths of its tokens.
_TO_REPLACE_EXAMPLES = 16
_MOST_CHOICES = 40


def sound_steps(events: Sequence[object]) -> list[Prompted]:
    """Of an answered run. After a failed check or call there are none, or the first try would be learned too."""
    checks = [event.passed for event in events if isinstance(event, Checked)]
    calls = [event for event in events if isinstance(event, CallFinished) and not event.in_rehearsal]
    if not all(checks) or any(call.result.failure for call in calls):
        return []
    programs = [event.agreement.program for event in events if isinstance(event, Agreed)]
    steps = [event for event in events if isinstance(event, Prompted)]
    # A choice of how a reply opens is taught by that reply.
    written = [step.messages for step in steps if isinstance(step.outcome, Reply)]

    plans = [
        (step, step.outcome.text)
        for step in steps
        if step.purpose == "plan" and isinstance(step.outcome, Reply)
    ]
    agreed = [next((step for step, text in plans if program in text), None) for program in programs]

    def is_sound(step: Prompted) -> bool:
        if isinstance(reply := step.outcome, Choice):
            return step.messages not in written
        if reply.cut_off or not (reply.text.strip() or reply.calls):
            return False
        return step in agreed if step.purpose == "plan" else bool(checks or programs)

    return list(filter(is_sound, steps))


def lessons_of(steps: Iterable[Prompted], tools: Sequence[ToolSpec]) -> Iterator[Chat]:
    """Each prompt with what the model made of it."""
    specs = {spec.name: spec for spec in tools}
    # An event only names its tools, so a step with one that is gone cannot be shown again.
    distinct = list({_key(step): step for step in steps if specs.keys() >= set(step.tools)}.values())
    distinct = _with_fewer_choices(distinct)
    prefixes = [step.messages[: step.lasting] for step in distinct]
    digests = [examples_digest(fixed) if _replies(fixed) else "" for fixed in prefixes]
    replaced = {
        digest for digest, uses in Counter(digests).items() if digest and uses >= _TO_REPLACE_EXAMPLES
    }
    yield from (Chat(prefixes[digests.index(digest)]) for digest in sorted(replaced))
    for step, known in zip(distinct, digests, strict=True):
        digest = known if known in replaced else ""
        prompt = without_examples(step.messages, step.lasting) if digest else step.messages
        yield Chat([*prompt, _reply(step)], [specs[name] for name in step.tools], _replies(prompt), digest)


def _with_fewer_choices(steps: Sequence[Prompted]) -> list[Prompted]:
    """A choice costs a whole prompt and teaches one word, so a sample of each outcome serves."""
    alike = defaultdict(list)
    for place, step in enumerate(steps):
        if isinstance(step.outcome, Choice):
            alike[step.purpose, step.outcome.best].append(place)
    spare = {
        place for places in alike.values() for place in Random(0).sample(places, len(places))[_MOST_CHOICES:]
    }
    return [step for place, step in enumerate(steps) if place not in spare]


def _reply(step: Prompted) -> AssistantMessage:
    outcome = step.outcome
    return (
        AssistantMessage(outcome.best)
        if isinstance(outcome, Choice)
        else AssistantMessage(outcome.text, outcome.calls)
    )


def _key(step: Prompted) -> str:
    return repr([step.messages, step.tools, _reply(step)])


def _replies(messages: Sequence[Message]) -> frozenset[int]:
    return frozenset(place for place, message in enumerate(messages) if message.role == "assistant")
