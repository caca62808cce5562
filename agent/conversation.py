"""What has been said so far."""

import uuid
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field

from ..core import Answer, Citation, Message


def new_id() -> str:
    return uuid.uuid4().hex[:12]


class Card(BaseModel, frozen=True):
    """A quiz question."""

    subject: str
    language: str
    question: str
    answer: str


class Exchange(BaseModel, frozen=True):
    question: str
    standalone: str
    """The question in words that need no earlier turn."""
    messages: tuple[Message, ...]
    """From the question to the answer, with the calls and results between."""
    answer: Answer
    card: Card | None = None
    """The quiz question that the answer ends in."""
    answer_key: tuple[Citation, ...] = ()
    """The quotes that answer it."""


class Conversation(BaseModel):
    format: Literal[1] = 1
    id: str = Field(default_factory=new_id)
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))
    exchanges: list[Exchange] = []
