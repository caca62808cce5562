"""Whether a request wants a setting on, off, or both ways.

A classifier reads the words around the setting's name. Asked the same, a small language model overlooks "no".
"""

import re
from collections.abc import Sequence
from enum import StrEnum, auto
from itertools import cycle, islice, pairwise

from .fields import Field
from .wording import Wording


class Use(StrEnum):
    ON = auto()
    OFF = auto()
    BOTH = auto()


_IT = "zeta"
_PHRASINGS = {
    Use.ON: """with {}|use {}|{} on|turn {} on|enable {}|add some {}|keep {}|including {}|{} enabled|{} 5|{} of 5
        |with {} set to 5|5 {}|{} 5 vs 5|{} at 5, 5 and 5|plus {}|does {} help|{}|using {}|with {} 5|apply {}
        |one with {} 5 and one with {} 5|{} 5 against {} 5|{} 5 in both runs|{} 5 and no longer than that
        |does {} 5 beat {} 5|versus {}|against {}|and another with {}|then {}""",
    Use.OFF: """without {}|no {}|{} off|turn off {}|turn {} off|disable {}|with no {}|don't use {}|skip the {}
        |remove {}|{} disabled|with {} turned off
        |leave out {}|without any {}|with {} removed|drop the {}|do not apply {}|nor {}|or {}
        |and without {}|all of them without {}|without using {}|both without {}|but without {}|without {}|no {}
        |instead of {}|rather than {}|not {}|in place of {}|w/o {}""",
    Use.BOTH: """with and without {}|with {} and without|{} on and off|{} vs no {}|one with {} and one with none
        |{} on vs off|without {} and then with it|with {} 5 and without it|no {} against {} 5|with or without {}
        |first with {}, then with it off|{} 5, 5 and none|ablate {}|{} 5 versus none|one without {}, one with
        |do an ablation of {}|once with {} 5, once without|{} at 5, and also without|is {} better than no {}
        |one that uses {} and one that does not|with {} vs without {}|{} 5 or no {}""",
}
# Each phrasing is put in several surroundings, so that the classifier learns to pass over them.
_OPENINGS = [
    "",
    "train a model for 5 steps",
    "compare sgd with adamw,",
    "and",
    "on my notes",
    "a run with 5 layers",
    "",
]
_CLOSINGS = ["", "for 5 steps", "and tell me the loss", "", ", 5 steps each", "and gelu, please"]
_SURROUNDINGS = 5
_WORDS_AROUND = 6
_JOINT = re.compile(r"[,;]| (?:and|but|or|nor) ")


def use_examples() -> list[tuple[str, Use]]:
    around = zip(cycle(_OPENINGS), cycle(_CLOSINGS), strict=False)
    return [
        (f"{opening} {phrasing.strip().replace('{}', _IT)} {closing}".strip(), use)
        for use, phrasings in _PHRASINGS.items()
        for phrasing in phrasings.split("|")
        for opening, closing in islice(around, _SURROUNDINGS)
    ]


def phrase_before(place: int, wording: Wording) -> str:
    """For a choice, which only the words before it turn down."""
    return " ".join([*wording.outline[:place].split()[-2:], _IT])


def phrase_about(field: Field, wording: Wording, fields: Sequence[Field]) -> str:
    """The words around its name, up to the parts that are about others of `fields`."""
    names, text = wording.names(each for each in fields if each.off is not None), wording.outline
    own = [match for each, match in names if each is field]
    if not own:
        return _IT
    start = max((m.end() for each, m in names if each is not field and m.end() <= own[0].start()), default=0)
    end = min(
        (m.start() for each, m in names if each is not field and m.start() >= own[-1].end()), default=None
    )
    before, after = text[start : own[0].start()], text[own[-1].end() : end]
    if start and (joint := _JOINT.search(before)):
        before = before[joint.start() :]
    choices = [place for each in fields if each is not field for place in wording.choices(each).values()]
    if passed := [place for place in choices if own[0].start() - len(before) <= place < own[0].start()]:
        before = text[max(passed) : own[0].start()].partition(" ")[2]
    if end and (joints := list(_JOINT.finditer(after))):
        after = after[: joints[-1].start()]
    between = [text[first.end() : second.start()] for first, second in pairwise(own)]
    parts = [
        " ".join(before.split()[-_WORDS_AROUND:]),
        *between,
        " ".join(after.split()[: _WORDS_AROUND + 2]),
    ]
    return " ".join(re.sub("#+", "5", f" {_IT} ".join(parts)).split())
