"""What each figure of a request measures. The model's odds are weighed by how near each setting's name stands."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from ...core import SystemMessage, UserMessage
from ...retrieval.words import STOP_WORDS
from ..deciding import worked
from ..fitting import Prompt
from ..turn import Steps, Turn
from .fields import LIMIT, SEED, Field
from .wording import Figure, Wording, is_name


class Role(Enum):
    """What a figure may be, if it is no setting's value."""

    SEED_COUNT = auto()
    RUN_COUNT = auto()
    ASIDE = auto()
    """As in "lecture 3"."""
    UNKNOWN = auto()


@dataclass(frozen=True)
class _Reading:
    word: str
    meaning: Field | Role
    weight: float


_OWN_NOUN, _NEXT_TO, _IN_ITS_LIST, _NEAREST, _FAR = 3, 1, 0.5, 0.1, 0.02
_FLOOR = 0.03  # of the model's odds
_AND = r",? ?(?:and|or|vs\.?|versus|against|than|to|/) ?"
# What may stand between a name and its figure, with each other figure as #.
_GAPS_AFTER_NAME = {
    r"[ =:(]*(?:(?:rates?|sizes?|lengths?|values?) )?(?:(?:of|to|at|is) )?": _NEXT_TO,
    rf"[^#,.;]{{0,12}}(?:#, ?)*(?:#{_AND})*": _IN_ITS_LIST,
}
_GAPS_BEFORE_NAME = {
    r"[ -]?(?:(?:attention|training|transformer|hidden|random|different|total|more) )?": _NEXT_TO,
    rf"(?:, ?#)*(?:{_AND}#)+[ -]": _IN_ITS_LIST,
}
_COUNTS_RUNS = re.compile(
    r"runs?|models?|jobs?|trainings?|experiments?|times|values|different|separate|small|tiny|short|quick"
)
_UNITS = {"tokens", "characters", "words", "sequences", "examples"}
_NUMBERED = re.compile(
    r"lecture|chapter|week|lesson|section|slide|page|lab|homework|exercise|part|run|model|job"
)


def _asked(request: str, figure: str, phrase: str) -> str:
    return f'{request}\nWhich word says what the {figure} in "{phrase}" measures?'


_FIXED = [
    SystemMessage("Find the word that a number belongs to."),
    *worked(
        [
            (_asked(request, figure, phrase), word)
            for request, figure, phrase, word in [
                ("a 3-layer model, 96 wide, for 700 iterations", "96", "3-layer model, 96 wide, for", "wide"),
                ("sweep batch 6, 24 and 48, 90 steps each", "48", "24 and 48, 90 steps", "batch"),
                ("no clipping for 70 steps", "70", "clipping for 70 steps", "steps"),
                ("450 steps, and warm up over 35 steps", "35", "up over 35 steps", "warm up"),
                ("5 or 9 heads, seed 11", "5", "5 or 9", "heads"),
                ("9 epochs at lr 2e-3", "9", "9 epochs at", "epochs"),
                ("does momentum help? 80 steps at 0.8", "0.8", "steps at 0.8", "momentum"),
            ]
        ]
    ),
]


def meaning_of(turn: Turn, wording: Wording, figure: Figure, fields: Sequence[Field]) -> Steps[Field | Role]:
    readings = {
        each.word: each for each in sorted(_readings(wording, figure, fields), key=lambda r: r.weight)
    }
    if len(readings) < 2:
        return next((each.meaning for each in readings.values()), Role.UNKNOWN)
    prompt = Prompt(_FIXED, [UserMessage(_asked(wording.text, figure.written, figure.phrase))], lasting=True)
    odds = (yield from turn.choose("figure", prompt, list(readings))).probabilities
    return max(readings.values(), key=lambda each: (odds[each.word] + _FLOOR) * each.weight).meaning


def _readings(wording: Wording, figure: Figure, fields: Sequence[Field]) -> list[_Reading]:
    is_whole = isinstance(figure.value, int)
    fitting = [each for each in fields if each.type == "number" or (is_whole and each.type == "integer")]
    names = [(each, match) for each, match in wording.names(fields) if each in fitting]
    before = [match for _, match in names if match.end() <= figure.place]
    after = [match for _, match in names if match.start() >= figure.end]
    readings = []
    for field, match in names:
        weight = _weight(wording, figure, match) if match in (*before[-1:], *after[:1]) else _FAR
        counts_seeds = (
            field.name == SEED and match[0].lower() == "seeds" and match in after and weight == _NEXT_TO
        )
        readings.append(_Reading(match[0].lower(), Role.SEED_COUNT if counts_seeds else field, weight))
    readings += [_Reading(each.name, each, _FAR) for each in fitting if each.name == LIMIT]
    # Given a choice beyond the names right beside a figure, a small model only ever chose worse.
    return [each for each in readings if each.weight == _NEXT_TO] or readings + _neighbours(figure)


def _weight(wording: Wording, figure: Figure, name: re.Match[str]) -> float:
    if name.start() >= figure.end:
        gaps, gap = _GAPS_BEFORE_NAME, wording.outline[figure.end : name.start()]
    else:
        # In "2 layers 4 heads" the layers have their figure already.
        if wording.outline[: name.start()].endswith(("# ", "#-")) and _names_follow_figures(wording):
            return _NEAREST
        gaps, gap = _GAPS_AFTER_NAME, wording.outline[name.end() : figure.place]
    gap = re.sub("#+", "#", gap.lower())
    return next((weight for pattern, weight in gaps.items() if re.fullmatch(pattern, gap)), _NEAREST)


def _names_follow_figures(wording: Wording) -> bool:
    """As the first figure shows. They do not in "layers 2 heads 4"."""
    return not is_name(wording.figures[0].last_word)


def _neighbours(figure: Figure) -> list[_Reading]:
    """The words beside a figure that name no setting, such as "epochs"."""
    last, following, is_whole = figure.last_word, figure.next_word, isinstance(figure.value, int)
    readings = [
        _Reading(last, Role.ASIDE, _OWN_NOUN)
        if is_whole and _NUMBERED.fullmatch(last) and not following.endswith("s")
        else _Reading(last, Role.UNKNOWN, _FAR),
        _Reading(following, Role.RUN_COUNT, _OWN_NOUN)
        if is_whole and _COUNTS_RUNS.fullmatch(following)
        else _Reading(following, Role.UNKNOWN, _OWN_NOUN if following.endswith("s") else _NEAREST),
    ]
    return [
        each
        for each in readings
        if each.word
        and each.word not in STOP_WORDS | _UNITS
        and not is_name(each.word)
        and not re.fullmatch(_AND, each.word)
    ]
