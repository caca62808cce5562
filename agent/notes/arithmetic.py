"""Arithmetic that rests on the notes: their formulas or their figures, with the sums left to programs."""

from collections.abc import Callable, Sequence
from decimal import Decimal

from ...core import Answer, Checked, Passage, Request, SurefootError
from ...retrieval import NotesIndex
from ...tools.code import CodeRunner
from ..checks.figures import in_digits, known_figures
from ..checks.judge import Judge
from ..planner.program import Program
from ..turn import Steps, Turn
from ..window import clip
from .quotes import Quote, most_alike, nearest_quote, present, quotes, stems_of
from .reader import Reading
from .search import first_of, search, with_continuation

Plan = Callable[[str, CodeRunner | None], Steps[Answer]]
"""The planner, given what the request rests on and where its programs are to run."""

_FORMULA, _PLAIN = _LABELS = "formula", "plain"
_SORTING = (
    "Label each problem: formula if it rests on the formula of a named method, law or concept that it does not "
    "spell out; plain if everyday arithmetic or programming is enough."
)
_PROBLEMS = [
    ("what is 18% of 950", _PLAIN),
    ("ohm's law, 12 V over 4 ohms, current?", _FORMULA),
    ("Tickets are 14 euros each. What do 9 cost with 10% off?", _PLAIN),
    ("in python, how many primes are below 900", _PLAIN),
    ("tidal range if H is 9 and L is 2", _FORMULA),
    ("exponential smoothing, alpha 0.3, last level 10, new value 20. new level", _FORMULA),
    ("I read 40 pages an hour and have 7 chapters of 30 pages. how long", _PLAIN),
    ("mean of 3, 8 and 10", _PLAIN),
    ("whats the pH at a concentration of 0.001", _FORMULA),
]
_GIVES = "Do the notes give a formula or a figure that this question needs? Answer Yes or No."
_READ_OUT = (
    "Do not calculate yet. Give only the notes' formula for this, "
    "and say which of the question's numbers each symbol stands for."
)
_NEEDS_A_FORMULA, _MAY_GIVE, _EVIDENCE_SHARE = 0.7, 0.2, 0.6
_READ_OUT_TOKENS, _JUDGED_CHARS = 120, 800
# Numbers that a problem may need without stating them: multiples, shares and changes of unit.
_CONSTANTS = {Decimal(n) for n in [0, 1, 2, 3, "0.5", 7, 12, 24, 52, 60, 100, 365, 1000, 1024, 3600, 10**6]}


def apply_formula(turn: Turn, index: NotesIndex, plan: Plan) -> Steps[Answer | None]:
    """None unless the request leaves a formula unsaid and the notes give it. Programs would make one up."""
    if not (yield from _needs_a_formula(turn)):
        return None
    try:
        found = yield from search(turn, turn.question)
    except SurefootError:  # Arithmetic goes on when there are no notes to search.
        return None
    evidence = first_of(turn, with_continuation(turn, index, found))
    formula = yield from _read_formula(turn, evidence)
    return (yield from _calculate(turn, evidence, plan, formula)) if formula else None


def calculate_from(turn: Turn, passages: Sequence[Passage], plan: Plan) -> Steps[Answer | None]:
    """None unless the passages hold each figure that the program needed and the question lacks."""
    evidence = first_of(turn, passages)
    if (yield from _needs_a_formula(turn)) and (formula := (yield from _read_formula(turn, evidence))):
        return (yield from _calculate(turn, evidence, plan, formula))
    return (yield from _calculate(turn, first_of(turn, passages, _EVIDENCE_SHARE), plan))


def citing(answer: Answer, sources: Sequence[Quote]) -> Answer:
    return answer.model_copy(update={"citations": list(dict.fromkeys(each.citation() for each in sources))})


def _needs_a_formula(turn: Turn) -> Steps[bool]:
    judge = Judge(turn, "formula", _SORTING, _PROBLEMS, _LABELS)
    return judge.says_yes(clip(turn.standalone, _JUDGED_CHARS), _NEEDS_A_FORMULA)


def _read_formula(turn: Turn, evidence: Sequence[Passage]) -> Steps[str]:
    """Given whole passages, each program picks a formula of its own, and they seldom agree.

    Plain problems are not read out like this, since all programs would then share one misreading.
    """
    reading = Reading(turn, evidence, turn.standalone)
    if (yield from reading.odds_of_yes(_GIVES)) < _MAY_GIVE:
        return ""
    return (yield from reading.write(_READ_OUT, Request(max_tokens=_READ_OUT_TOKENS))).text


def _calculate(
    turn: Turn, evidence: Sequence[Passage], plan: Plan, formula: str = ""
) -> Steps[Answer | None]:
    question, opening = turn.standalone, "Follow this, from" if formula else "From"
    answer = yield from plan(f"{opening} the user's notes:\n{in_digits(formula or present(evidence))}", None)
    given, turn.standalone = turn.standalone, question
    if answer.agreement is None:
        return None
    program, stems = Program(answer.agreement.program), stems_of(f"{question} {answer.agreement.program}")
    literals = [each.replace("-", " - ") if isinstance(each, str) else str(each) for each in program.literals]
    taken = known_figures(literals, as_written=True) - _derivable(f"{question} {given}")
    sentences = quotes(evidence, 1)
    holders = {figure: [each for each in sentences if figure in _derivable(each.text)] for figure in taken}
    sources = {figure: nearest_quote(stems, found) for figure, found in holders.items() if found}
    if turn.aids.figures and (unsourced := sorted(taken - sources.keys() - _CONSTANTS)):
        yield Checked("figures", False, f"no passage gives {', '.join(f'{each:f}' for each in unsourced)}")
        return None
    cited = [sources[figure] for figure in sorted(sources.keys() - _CONSTANTS)]
    if formula:
        return citing(answer, [most_alike(f"{question} {formula}", evidence), *cited])
    return citing(answer, cited or [sources[figure] for figure in sorted(sources)])


def _derivable(text: str) -> set[Decimal]:
    """A text's figures, and each percentage as a share or a change: 10% gives 0.1, 0.9 and 1.1."""
    given = {abs(figure) for figure in known_figures([text])}
    return given | {1 + sign * share for share in given if share < 1 for sign in (1, -1)}
