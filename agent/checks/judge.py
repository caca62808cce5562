"""Yes-or-no questions to the model, each asked once."""

from collections.abc import Sequence

from ...core import SystemMessage, UserMessage
from ..turn import Steps, Turn
from ..window import Prompt, worked

YES, NO = "Yes", "No"


class Judge:
    def __init__(
        self, turn: Turn, purpose: str, instructions: str, examples: Sequence[tuple[str, str]]
    ) -> None:
        self._turn, self._purpose = turn, purpose
        self._fixed = [SystemMessage(f"{instructions} Answer Yes or No."), *worked(examples)]
        self._odds: dict[str, float] = {}

    def says_yes(self, question: str, bar: float = 0.5) -> Steps[bool]:
        return (yield from self.odds(question)) > bar

    def odds(self, question: str) -> Steps[float]:
        if question not in self._odds:
            prompt = Prompt(self._fixed, [UserMessage(question)], lasting=True)
            self._odds[question] = (
                yield from self._turn.choose(self._purpose, prompt, [YES, NO])
            ).probabilities[YES]
        return self._odds[question]
