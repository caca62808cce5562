"""Finding where the notes make a claim on what an experiment tests. The model judges passages, and writes nothing."""

from collections.abc import Sequence

from ...agent.notes.quotes import quotes
from ...agent.notes.reader import STATED, Reading
from ...agent.notes.search import first_of
from ...agent.turn import Steps, Turn
from ...core import Citation
from ...retrieval import NotesIndex

_PASSAGES, _SHARE_OF_EVIDENCE, _QUOTE_SENTENCES = 8, 0.7, 3
_SURE, _CLEAR_LEAD = 0.6, 0.4
_FEWEST_WORDS = 13  # A shorter quote is mostly a heading, which names the subject and claims nothing.
_BETTER = "For training a network, {} has an advantage over {}."


def where_stated(turn: Turn, notes: NotesIndex, statement: str) -> Steps[Citation | None]:
    reading = _reading(turn, notes, statement)
    odds = yield from reading.odds_of_yes(STATED.format(statement))
    return _quote(reading, notes, statement) if odds >= _SURE else None


def favourite(turn: Turn, notes: NotesIndex, sides: Sequence[str]) -> Steps[tuple[str, Citation] | None]:
    """The side that the notes favour. Each is put to the model, since it may say yes to all."""
    reading, odds = _reading(turn, notes, f"{' or '.join(sides)}: which is better, and why?"), {}
    others = {side: " or ".join(each for each in sides if each != side) for side in sides}
    for side in sides:
        odds[side] = yield from reading.odds_of_yes(STATED.format(_BETTER.format(side, others[side])))
    best, second, *_ = sorted(sides, key=lambda side: -odds[side])
    if odds[best] - odds[second] < _CLEAR_LEAD:
        return None
    return best, _quote(reading, notes, f"why {best} works better than {others[best]}")


def _reading(turn: Turn, notes: NotesIndex, query: str) -> Reading:
    return Reading(turn, first_of(turn, notes.search(query, _PASSAGES, turn.context), _SHARE_OF_EVIDENCE))


def _quote(reading: Reading, notes: NotesIndex, claim: str) -> Citation:
    """The nearest in meaning."""
    candidates, context = quotes(reading.passages, _QUOTE_SENTENCES), reading.turn.context
    candidates = [each for each in candidates if len(each.text.split()) >= _FEWEST_WORDS] or candidates
    wanted = notes.embedder.encode_query(claim, context).vector
    encoded = notes.embedder.encode_chunks([quote.text for quote in candidates], context)
    return max(zip(candidates, encoded, strict=True), key=lambda each: float(each[1].vector @ wanted))[
        0
    ].citation()
