"""The baseline for answers: the same model and search, one prompt, and no check."""

from ...agent.notes.search import first_of, search
from ...agent.turn import Steps, Turn
from ...agent.window import Prompt
from ...core import Answer, Citation, Request, SystemMessage, UserMessage

_REFUSAL = "NOT IN NOTES"
_INSTRUCTIONS = SystemMessage(
    "Answer the question from the notes, in its own language and in at most three short sentences. "
    f"If the notes do not hold the answer, reply only: {_REFUSAL}"
)
_REPLY_TOKENS = 200


def plain_rag(turn: Turn) -> Steps[Answer]:
    """It cites every passage that it was shown."""
    passages = first_of(turn, (yield from search(turn, turn.question)))
    notes = "\n\n".join(f"[{each.heading or ''}]\n{each.text.strip()}" for each in passages)
    prompt = Prompt([_INSTRUCTIONS], [UserMessage(f"Notes:\n{notes}\n\nQuestion: {turn.question}")])
    reply = yield from turn.generate("read", prompt, Request(max_tokens=_REPLY_TOKENS))
    if _REFUSAL in reply.text.upper():
        return Answer(status="not_in_notes", answer=reply.text)
    citations = [Citation(quote=each.text, **each.model_dump(exclude={"text"})) for each in passages]
    return Answer(status="answered", answer=reply.text, citations=citations)
