"""Every answer states the changes that its run made. The list comes from the calls, never from the model."""

from ...core import Answer, SurefootError, ToolCall
from ..limits import LimitReached
from ..turn import Outcome, Steps, Turn
from ..window import brief

_ARGUMENT_CHARS, _RESULT_CHARS = 120, 200


def stating_changes(turn: Turn, steps: Steps[Answer]) -> Steps[Answer]:
    """Also when the run then meets a limit, or its model fails."""
    earlier = len(turn.changes)
    try:
        answer = yield from steps
    except LimitReached as stop:
        answer = Answer(status="stopped", answer=str(stop), reason=stop.limit)
    except SurefootError as error:
        if not turn.changes[earlier:]:
            raise
        answer = Answer(status="stopped", answer=str(error), reason="failed")
    if turn.shape and answer.status == "answered":
        return answer  # It must stay JSON. `Answer.changes` has them.
    lines = [answer.answer, *(_stated(change, answer.answer) for change in turn.changes[earlier:])]
    return answer.model_copy(update={"answer": "\n".join(filter(None, lines))})


def as_code(call: ToolCall) -> str:
    arguments = (f"{name}={brief(repr(value), _ARGUMENT_CHARS)}" for name, value in call.arguments.items())
    return f"{call.name}({', '.join(arguments)})"


def _stated(change: Outcome, answer: str) -> str:
    call, result = change
    gave = "" if result.text in answer or result.text == "null" else f": {brief(result.text, _RESULT_CHARS)}"
    return f"[{'Failed' if result.failure else 'Done'}: {as_code(call)}{gave}]"
