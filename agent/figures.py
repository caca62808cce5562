"""Which figures a text states, and whether some sources state them too."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from text_to_num import alpha2digit

_NUMBER = re.compile(
    r"(?P<sign>(?<![\w)\]%.-])[-−](?=\.?\d))?"
    r"(?P<digits>\d{1,3}(?:[,_]\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?(?:[eE][-+]?\d{1,3}(?!\d))?|(?<![\w.])\.\d+)"
    r"(?P<scale>\s?(?:%|percent|per cent)|[kKMB]\b|_(?:thousand|million|billion|trillion))?"
)
_SCALES = {"k": 3, "thousand": 3, "m": 6, "million": 6, "b": 9, "billion": 9, "trillion": 12}
_LIST_NUMBER = re.compile(r"^\s*\d{1,2}[.)] ", re.MULTILINE)
_SCALE_WORD = re.compile(r"(?<=\d) (?=(?:thousand|million|billion|trillion))")
_SPOKEN_PAIR = re.compile(r"(?<![\d.])(\d{1,2}) (\d\d)(?!\.?\d)")
_PRONOUN_ONE = re.compile(
    r"\bone\b(?![ -](?:hundred|thousand|million|billion|point))(?<!ty[ -]one)", re.IGNORECASE
)
_ORDINAL_WORD = re.compile(r"(?<!ty[ -])\b(?:first|second|third)\b", re.IGNORECASE)

Figure = tuple[Decimal, ...]  # each way to read one written figure: "5%" is 5 and 0.05


def stated_figures(text: str) -> dict[str, Figure]:
    """The figures that a reply commits to. "One" and "first" are far more often grammar than figures."""
    text = _ORDINAL_WORD.sub("", _PRONOUN_ONE.sub("", _LIST_NUMBER.sub("", text)))
    return {match[0]: _readings(match) for match in _NUMBER.finditer(in_digits(text))}


def known_figures(sources: Iterable[str], as_written: bool = False) -> set[Decimal]:
    """Every reading of every figure, or with `as_written` only the first of each."""
    known: set[Decimal] = set()
    for source in sources:
        for match in _NUMBER.finditer(in_digits(source)):
            known.update(_readings(match)[: 1 if as_written else None])
            if "," in match["digits"] and not as_written:  # "100,200" may be a list
                known.update(Decimal(part) for part in match["digits"].split(","))
    return known


def unsupported_figures(text: str, sources: Iterable[str]) -> list[str]:
    """Figures in `text` that no source gives, even after rounding to the decimals shown."""
    known = known_figures(sources)
    return [
        written
        for written, readings in stated_figures(text).items()
        if not any(_agrees(reading, value) for reading in readings for value in known)
    ]


def in_digits(text: str) -> str:
    """The text with its numbers in digits. Speech gives years and hundreds in pairs: "three sixty-five"."""
    # Superscripts are parted from their base first, or 10⁴ would become 104.
    text = unicodedata.normalize("NFKC", re.sub(r"(?<=\d)(?=[⁰¹²³⁴-⁹¼-¾])", " ^", text))
    digits = alpha2digit(_SCALE_WORD.sub("_", text), "en", 0)
    return _SPOKEN_PAIR.sub(lambda pair: pair[0] if pair[0] in text else pair[1] + pair[2], digits)


def _readings(match: re.Match[str]) -> Figure:
    value = Decimal(("-" if match["sign"] else "") + re.sub("[,_]", "", match["digits"]))
    scale = (match["scale"] or "").strip(" _").lower()
    if not scale:
        return (value,)
    return (value.scaleb(_SCALES[scale]),) if scale in _SCALES else (value, value.scaleb(-2))


def _agrees(stated: Decimal, known: Decimal) -> bool:
    """A rounded figure must keep two digits: 0.659 may stand for 0.65900, but 1 not for 0.9."""
    _, digits, exponent = stated.as_tuple()
    is_rounded = len(digits) > 1 and isinstance(exponent, int) and exponent != 0
    return stated == known or (is_rounded and abs(stated - known) * 2 <= Decimal(1).scaleb(int(exponent)))
