"""Finding where the notes make a claim on what an experiment tests. The model judges each quote, and writes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...agent.checks.judge import NO, YES, Judge
from ...agent.notes.quotes import Quote, quotes
from ...agent.turn import Steps, Turn
from ...core import Citation
from ...retrieval import NotesIndex

_PASSAGES, _JUDGED, _QUOTE_SENTENCES = 4, 5, 3
_SURE = 0.6
_ASKED = "Notes: {}\nStatement: {}\nDo the notes claim or imply this?"
_EXAMPLES = [
    (_ASKED.format(notes, statement), verdict)
    for notes, statement, verdict in [
        ("Seedlings in clay soil rot. The fix is loam, which drains.", "Loam works better than clay.", YES),
        ("Seedlings in clay soil rot. The fix is loam, which drains.", "Clay works better than loam.", NO),
        ("Peat and coir are two kinds of potting mix.", "Coir works better than peat.", NO),
        (
            "Mulch keeps the bed from drying out in a hot week.",
            "Using mulch works better than no mulch.",
            YES,
        ),
        ("Yield is weighed at the end of the season.", "Yield rises steadily with the hours of sun.", NO),
    ]
]


@dataclass(frozen=True)
class Claim:
    statement: int
    """Which of those that were looked for."""
    citation: Citation


def find_claim(turn: Turn, notes: NotesIndex, topic: str, statements: Sequence[str]) -> Steps[Claim | None]:
    """The statements exclude each other, so a quote counts only by how far it favours one over the rest."""
    passages = notes.search(topic, _PASSAGES, turn.context)
    judge, best, claim = Judge(turn, "claim", "You compare notes with a statement.", _EXAMPLES), _SURE, None
    for quote in _nearest(turn, notes, topic, quotes(passages, _QUOTE_SENTENCES)):
        odds = []
        for statement in statements:
            odds.append((yield from judge.odds(_ASKED.format(" ".join(quote.text.split()), statement))))
        first, second, *_ = sorted([*odds, 0], reverse=True)
        if first - second > best:
            best, claim = first - second, Claim(odds.index(first), quote.citation())
    return claim


def _nearest(turn: Turn, notes: NotesIndex, topic: str, candidates: Sequence[Quote]) -> list[Quote]:
    """By meaning, and none overlapping another."""
    wanted = notes.embedder.encode_query(topic, turn.context).vector
    encoded = notes.embedder.encode([quote.text for quote in candidates], turn.context, False)
    chosen: list[Quote] = []
    for _, quote in sorted(
        zip(encoded, candidates, strict=True), key=lambda each: -float(each[0].vector @ wanted)
    ):
        if not any(
            each.passage == quote.passage and each.start < quote.end and quote.start < each.end
            for each in chosen
        ):
            chosen.append(quote)
    return chosen[:_JUDGED]
