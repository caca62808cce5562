"""What happened in a run, in the form that logs keep and reports show."""

import json
from collections.abc import Iterable, Iterator, Sequence

from ..agent import Agent, Conversation
from ..agent.agent import final_answer
from ..agent.window import clip
from ..core import Agreed, CallContext, CallFinished, CallStarted, Checked, Choice, Event, Finished, Prompted
from .suite import Output

Entry = dict[str, str]
"""Its "role" is user, model, call, result, check or answer, and its "text" is what was said."""

_ENTRY_CHARS = 4000


def run_agent(
    agent: Agent, question: str, context: CallContext, conversation: Conversation | None = None
) -> Output:
    return output_of(question, list(agent.stream(question, conversation, context)))


def output_of(question: str, events: Sequence[Event]) -> Output:
    """A finished turn's `answer` (an `Answer`), `transcript`, and the `tokens` that the model read and wrote."""
    usages = [event.outcome.usage for event in events if isinstance(event, Prompted)]
    return {
        "answer": final_answer(iter(events)).model_dump(mode="json"),
        "transcript": transcript(question, events),
        "tokens": sum(usage.prompt_tokens - usage.cached_tokens + usage.output_tokens for usage in usages),
    }


def transcript(question: str, events: Iterable[Event]) -> list[Entry]:
    said = [("user", question), *(pair for event in events for pair in _told(event))]
    return [{"role": role, "text": clip(text, _ENTRY_CHARS)} for role, text in said]


def _told(event: Event) -> Iterator[tuple[str, str]]:
    match event:
        case Prompted(outcome=Choice() as choice):
            yield "model", f"{choice.best} (chosen with probability {choice.probabilities[choice.best]:.2f})"
        case Prompted(outcome=reply) if not isinstance(reply, Choice) and reply.text.strip():
            yield "model", reply.text
        case CallStarted(call=call):
            yield "call", f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"
        case CallFinished(result=result):
            yield "result", f"Error ({result.failure}): {result.text}" if result.failure else result.text
        case Checked(passed=False):
            yield "check", f"{event.check} failed: {event.detail}"
        case Agreed(agreement=agreement):
            yield "check", f"{agreement.agreed} of {agreement.sampled} programs agreed:\n{agreement.program}"
        case Finished(answer=answer):
            yield (
                "answer",
                answer.answer if answer.status == "answered" else f"({answer.status}) {answer.answer}",
            )
