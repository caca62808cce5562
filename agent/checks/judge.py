"""Yes-or-no questions to the model, each asked once."""

from collections.abc import Sequence

from ...core import SystemMessage, UserMessage
from ..turn import Steps, Turn
from ..window import Prompt, worked

YES, NO = "Yes", "No"


class Judge:
    def __init__(
        self,
        turn: Turn,
        purpose: str,
        instructions: str,
        examples: Sequence[tuple[str, str]],
        labels: tuple[str, str] = (YES, NO),
    ) -> None:
        """Other `labels` stand for yes and no, and the instructions then explain them."""
        self._turn, self._purpose, self._labels = turn, purpose, labels
        ending = " Answer Yes or No." if labels == (YES, NO) else ""
        self._fixed = [SystemMessage(instructions + ending), *worked(examples)]
        self._odds: dict[str, float] = {}

    def says_yes(self, question: str, bar: float = 0.5) -> Steps[bool]:
        return (yield from self.odds(question)) > bar

    def odds(self, question: str) -> Steps[float]:
        if question not in self._odds:
            prompt = Prompt(self._fixed, [UserMessage(question)], lasting=True)
            choice = yield from self._turn.choose(self._purpose, prompt, self._labels)
            self._odds[question] = choice.probabilities[self._labels[0]]
        return self._odds[question]
