"""What has been said so far."""

import uuid
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field

from ..core import Answer, Citation, Message
from .figures import is_figure, new_figures


def new_id() -> str:
    return uuid.uuid4().hex[:12]


class Exchange(BaseModel, frozen=True):
    question: str
    standalone: str
    """The question in words that need no earlier turn."""
    messages: tuple[Message, ...]
    """From the question to the answer, with the calls and results between."""
    answer: Answer
    answer_key: tuple[Citation, ...] = ()
    """After a quiz, the quotes that answer its questions."""

    @property
    def result(self) -> str | None:
        """The one figure that the turn found with its tools, if it found just one."""
        calls = [call.arguments for call in self.answer.tool_calls]
        if not calls or self.answer.status != "answered":
            return None
        if is_figure(printed := self.messages[-2].text):
            return printed.strip()
        found = new_figures(self.answer.answer, f"{self.question}\n{calls}")
        return found[0] if len(found) == 1 else None


class Conversation(BaseModel):
    format: Literal[1] = 1
    id: str = Field(default_factory=new_id)
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))
    exchanges: list[Exchange] = []
