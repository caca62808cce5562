"""Arithmetic on figures from the notes: a program works it out, and each figure that it took is cited."""

from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

from ...core import Answer, Checked, Passage
from ..checks.figures import in_digits, known_figures
from ..planner import Planner
from ..planner.program import Program
from ..turn import Steps, Turn
from .evidence import Quote, batches, present, sentences

if TYPE_CHECKING:
    from ...models.checkers import Checkers

# Numbers that a problem may need without stating them: multiples, shares and changes of unit.
_CONSTANTS = {Decimal(n) for n in [0, 1, 2, 3, "0.5", 7, 12, 24, 52, 60, 100, 365, 1000, 1024, 3600, 10**6]}
_EVIDENCE_CHARS = 1800


def calculate_from(
    turn: Turn, passages: Sequence[Passage], checkers: "Checkers", planner: Planner, hidden: Collection[str]
) -> Steps[Answer | None]:
    """None unless the passages hold each figure that the program needed and the question lacks."""
    question = turn.standalone
    evidence = next(iter(batches(passages, _EVIDENCE_CHARS)), [])
    answer = yield from planner(turn, hidden, f"From the user's notes:\n{in_digits(present(evidence))}", True)
    given, turn.standalone = turn.standalone, question
    if answer.agreement is None:
        return None
    literals = [
        str(each).replace("-", " - ") if isinstance(each, str) else str(each)
        for each in Program(answer.agreement.program).literals
    ]
    taken = known_figures(literals, as_written=True) - _derivable(f"{question} {given}")
    sources: dict[Decimal, Quote] = {}
    for figure in taken:
        if holders := [quote for quote in sentences(evidence) if figure in _derivable(quote.text)][:4]:
            sources[figure] = max(holders, key=lambda quote: checkers.relevance(question, quote.in_context))
    unsourced = taken - sources.keys() - _CONSTANTS
    if turn.aids.figures and unsourced:
        yield Checked(
            "figures", False, f"no passage gives {', '.join(f'{each:f}' for each in sorted(unsourced))}"
        )
        return None
    cited = [sources[figure] for figure in sorted(sources.keys() - _CONSTANTS or sources.keys())]
    return answer.model_copy(update={"citations": [quote.citation() for quote in dict.fromkeys(cited)]})


def _derivable(text: str) -> set[Decimal]:
    """A text's figures, and each percentage as a share or a change: 10% gives 0.1, 0.9 and 1.1."""
    given = {abs(figure) for figure in known_figures([text])}
    return given | {1 + sign * share for share in given if share < 1 for sign in (1, -1)}
