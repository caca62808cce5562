"""Checking a draft sentence by sentence, and citing the quotes that bear each one out."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

from ...core import Answer, Checked, Reply
from ...retrieval import sentence_spans
from ..checks.figures import unsupported_figures
from ..checks.judge import NO, YES, Judge
from ..turn import Steps
from ..window import brief
from .language import translated
from .quotes import Quote, nearest_quotes, present, quotes, stems_of, title
from .reader import STATED, Reading

SUPPORTED = 0.4

_WEIGHT_OF_WORDS, _USUAL_SHARE = 8, 0.6  # in log-odds, for the share of a claim's words that its quotes use
_MOST_FOR_WORDS = 0.8  # A negated sentence has all of its quote's words.
_ITEM = re.compile(r"^(?:\d+[.)]|[-*•]) ")
_MARK = re.compile(r"(?:^|\s|(?<=[.,;]))(?:\[\^?\d{1,2}\])+(?=[\s.,;]|$)")
_GAP = "Sentence: {}\nDoes it say that something is missing from the notes?"
_GAPS = [
    (_GAP.format("The notes do not say what a dock costs."), YES),
    (_GAP.format("A dry dock holds no water, and is not used for trade."), NO),
    (_GAP.format("The notes mention that docks are old."), NO),
    (_GAP.format("Le texte ne donne pas la date."), YES),
]
_SURE = 0.8
_FORMULA = re.compile(r"\$\$(?:(?!\$\$).)+\$\$|\\\[.+?\\\]", re.DOTALL)
_ALIKE, _SAME = 0.35, 0.9
_SHORTEST_WORDS, _MOST_FORMULAS = 3, 4


@dataclass(frozen=True)
class Sentence:
    text: str
    gap: str = " "
    """The white space before it."""
    quotes: Sequence[Quote] = ()
    is_sound: bool = True


def without_marks(text: str, notes: str = "") -> str:
    """Citations come from the check, never from the model. `x[7]`, and a mark that a note holds, are no citations."""
    own = {mark.strip() for mark in _MARK.findall(notes)}
    return _MARK.sub(lambda mark: mark[0] if mark[0].strip() in own else "", text).strip()


def check(reading: Reading, draft: Reply) -> Steps[list[Sentence]]:
    """A line that opens a list or a formula needs no quote, and nor does one that names a gap in the notes."""
    sentences = list(_split(without_marks(draft.text, present(reading.passages))))
    gaps, checked, opening = Judge(reading.turn, "gap", "You sort sentences.", _GAPS), [], ""
    for sentence in sentences[:-1] if draft.cut_off else sentences:
        claim, sources = _ITEM.sub("", sentence.text), ()
        opening = claim if opens_a_list(claim) else opening if "\n" in sentence.gap else ""
        if figures := invented(reading, claim):
            yield Checked("figures", False, f"the notes do not give {', '.join(figures)}")
            is_sound = False
        elif formula := _with_notes_formula(reading, sentence):
            sentence, sources, is_sound = formula, formula.quotes, True
        elif not (is_sound := opens_a_list(claim) or (yield from _names_a_gap(reading, gaps, claim))):
            odds, sources = yield from support(reading, claim, opening)
            yield Checked(
                "support", is_sound := odds >= SUPPORTED, f"odds of {odds:.2f} for: {brief(claim, 80)}"
            )
        checked.append(replace(sentence, quotes=sources if is_sound else (), is_sound=is_sound))
    return checked


def _names_a_gap(reading: Reading, judge: Judge, claim: str) -> Steps[bool]:
    """A sentence that is mostly in a quote's own words is about that quote, and the model need not be asked."""
    stems = stems_of(claim)
    quoted = stems_of(" ".join(each.text for each in nearest_quotes(stems, quotes(reading.passages))))
    if len(stems & quoted) > _USUAL_SHARE * len(stems):
        return False
    return (yield from judge.says_yes(_GAP.format(claim), _SURE))


def support(reading: Reading, claim: str, opening: str = "") -> Steps[tuple[float, Sequence[Quote]]]:
    """The odds that the passages bear the claim out, and where.

    The model also says yes to what is merely true, so words that the quotes lack count against a claim.
    """
    if reading.is_translated:
        claim, opening = (yield from translated(reading.turn, claim, reading.language_of_notes)), ""
    stems = stems_of(claim)
    sources = nearest_quotes(stems, quotes(reading.passages))
    if not reading.turn.aids.support:
        return 1.0, sources
    stated = STATED.format(f"{opening} {claim}, among other things." if opening else claim)
    # With a yes-or-no question in sight, the model answers that one.
    odds = yield from replace(reading, question="").odds_of_yes(stated)
    shared = stems & stems_of(" ".join(f"{title(each.passage)} {each.text}" for each in sources))
    share = len(shared) / max(1, len(shared | (stems - stems_of(reading.question))))
    shift = min(_WEIGHT_OF_WORDS * (share - _USUAL_SHARE), _MOST_FOR_WORDS) if stems else 0
    return odds / (odds + (1 - odds) * math.exp(-shift)), sources


def sound(sentences: Sequence[Sentence]) -> list[Sentence]:
    """Without those that failed, or an opening line that nothing follows. A list with holes loses its numbers."""
    kept = [each for each in sentences if each.is_sound]
    while kept and opens_a_list(kept[-1].text):
        kept.pop()
    return kept if len(kept) == len(sentences) else [replace(e, text=_ITEM.sub("- ", e.text)) for e in kept]


def cited_answer(sentences: Iterable[Sentence]) -> Answer:
    """The text with `[n]` after each sentence that citation n bears out."""
    cited: list[Quote] = []
    parts = []
    for each in sentences:
        marks = "".join(dict.fromkeys(f"[{_number(quote, cited)}]" for quote in each.quotes))
        parts += [each.gap, each.text, marks and ("\n" if "\n" in each.text else " ") + marks]
    return Answer(
        status="answered", answer="".join(parts).strip(), citations=[each.citation() for each in cited]
    )


def _number(quote: Quote, cited: list[Quote]) -> int:
    """A quote that overlaps an earlier one joins it."""
    for place, other in enumerate(cited):
        if other.passage == quote.passage and other.start < quote.end and quote.start < other.end:
            cited[place] = Quote(quote.passage, min(other.start, quote.start), max(other.end, quote.end))
            return place + 1
    cited.append(quote)
    return len(cited)


def opens_a_list(sentence: str) -> bool:
    return sentence.rstrip("*").endswith(":")


def invented(reading: Reading, claim: str) -> list[str]:
    """A small number in words, as in "sets them to zero" or "two reasons", is left to the model."""
    figures = unsupported_figures(claim, [reading.question, present(reading.passages)])
    return [each for each in figures if reading.turn.aids.figures and (len(each) > 1 or each in claim)]


def _with_notes_formula(reading: Reading, sentence: Sentence) -> Sentence | None:
    """The model runs formulas together, and no check of words would see it. So the notes' own stand in."""
    if not _FORMULA.fullmatch(sentence.text):
        return None
    found = {m[0]: Quote(each, *m.span()) for each in reading.passages for m in _FORMULA.finditer(each.text)}
    if not (nearest := get_close_matches(sentence.text, found, 1, _ALIKE)):
        return None
    section = [
        text for text, quote in found.items() if title(quote.passage) == title(found[nearest[0]].passage)
    ]
    shown = get_close_matches(sentence.text, nearest, 1, _SAME) or section[:_MOST_FORMULAS]
    return replace(sentence, text="\n".join(shown), quotes=[found[text] for text in shown])


def _split(text: str) -> Iterator[Sentence]:
    """A block of code or maths stays whole, and a bare "No." goes with the sentence after it."""
    start, last_end = None, 0
    for first, end in sentence_spans(text):
        start = first if start is None else start
        piece = text[start:end]
        is_open = piece.count("```") % 2 or piece.count("$$") % 2 or piece.count("\\[") > piece.count("\\]")
        is_stub = len(piece.split()) < _SHORTEST_WORDS and text[end : end + 1] == " "
        if end == len(text) or not (is_open or is_stub):
            yield Sentence(piece, text[last_end:start] or " ")
            start, last_end = None, end
