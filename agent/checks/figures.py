"""Which figures a text states, and whether some sources state them too."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal

from text_to_num import alpha2digit

_NUMBER = re.compile(
    r"(?P<sign>(?<![\w)\]%.-])[-−](?=\.?\d))?"
    r"(?P<digits>\d{1,3}(?:[,_]\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?(?:[eE][-+]?\d{1,3}(?!\d))?|(?<![\w.])\.\d+)"
    r"(?P<scale>\s?(?:%|percent|per cent)|[kKMB]\b| (?:thousand|million|billion|trillion))?"
)
_SCALES = {"k": 3, "thousand": 3, "m": 6, "million": 6, "b": 9, "billion": 9, "trillion": 12}
_LIST_NUMBER = re.compile(r"^[ \t]*(\d{1,2})[.)] ")
# The library would part "7 billion" into two numbers.
_SCALE_WORD = re.compile(r"(?<=\d)( (?:thousand|million|billion|trillion))")
# Whole sentences where possible: the library's time grows with the square of a text's length.
_STRETCH = re.compile(r".{1,4000}\Z|.{1,4000}[.,;!?]\s|.{1,4000}\s|.{1,4000}", re.DOTALL)
_SPOKEN_PAIR = re.compile(r"(?<![\d.])(\d{1,2}) (\d\d)(?!\.?\d)")
_WRITTEN_PAIR = re.compile(r"(?<!\d)(?=(\d{1,2} \d\d))")
_MINUS_WORD = re.compile(r"\b(?:(?:is|was|of|to|at|equals) minus|negative) (?=\d)", re.IGNORECASE)
_COMPOUND = re.compile(r"(?<![\d.:])(?:\d+(?:\.\d+){2,}|\d{4}-\d\d-\d\d|\d{1,2}(?::\d\d){1,2})(?!\d)")
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
_PRONOUN_ONE = re.compile(
    r"(?<!ty[ -])(?<!hundred )(?<!thousand )(?<!illion )(?<!hundred and )(?<!thousand and )(?<!point )"
    r"\bone\b(?![ -](?:hundred|thousand|million|billion|point))",
    re.IGNORECASE,
)
_ORDINAL_WORD = re.compile(r"(?<!ty[ -])\b(?:first|second|third)\b", re.IGNORECASE)

Figure = tuple[Decimal, ...]  # each way to read one written figure: "5%" is 5 and 0.05


def stated_figures(text: str) -> dict[str, Figure]:
    """The figures that a reply commits to. "One" and "first" are far more often grammar than figures."""
    text = _ORDINAL_WORD.sub("", _PRONOUN_ONE.sub("", _without_list_numbers(text)))
    return {match[0]: _readings(match) for match in _numbers(text)}


def free_figures(text: str) -> list[str]:
    """The figures that stand alone, as written. The 2 of "word2vec" is part of a name."""
    text = _PRONOUN_ONE.sub("", _ORDINAL_WORD.sub("", re.sub(r"\b[^\W\d]{2,}\d\w*", "", text)))
    return [match[0] for match in _numbers(text)]


def words_beside(text: str) -> Iterator[tuple[Figure, str, str]]:
    """Each figure with the word just before it and the word just after it, if there are such."""
    for match in _numbers(text):
        before, after = match.string[: match.start()], match.string[match.end() :]
        words = re.search(r"(\w*)[ =]$|$", before), re.match(r"[ -](\w*)|", after)
        first, second = ((word and word[1]) or "" for word in words)
        yield _readings(match), first, second


def is_figure(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.strip()))


def known_figures(sources: Iterable[str], as_written: bool = False) -> set[Decimal]:
    """Every reading of every figure, or with `as_written` only the first of each."""
    known: set[Decimal] = set()
    for source in sources:
        for match in _numbers(source):
            known.update(_readings(match)[: 1 if as_written else None])
            if "," in match["digits"] and not as_written:  # "100,200" may be a list
                known.update(Decimal(part.replace("_", "")) for part in match["digits"].split(","))
    return known


def unsupported_figures(text: str, sources: Iterable[str]) -> list[str]:
    """Figures in `text` that no source gives, even after rounding to the decimals shown."""
    sources = list(sources)
    known = sorted(known_figures(sources))
    return _altered_compounds(text, sources) or [
        written
        for written, readings in stated_figures(text).items()
        if not any(_is_given(reading, known) for reading in readings)
    ]


def in_digits(text: str) -> str:
    """The text with its numbers in digits. Speech gives years and hundreds in pairs: "three sixty-five"."""
    # Superscripts are parted from their base first, or 10⁴ would become 104.
    text = unicodedata.normalize("NFKC", re.sub(r"(?<=\d)(?=[⁰¹²³⁴-⁹¼-¾])", " ^", text))
    text = text.encode(errors="replace").decode()  # the library takes only whole characters
    pieces = _SCALE_WORD.split(text)
    pieces[::2] = ["".join(alpha2digit(part, "en", 0) for part in _STRETCH.findall(p)) for p in pieces[::2]]
    digits, written = "".join(pieces), set(_WRITTEN_PAIR.findall(text))
    return _SPOKEN_PAIR.sub(lambda pair: pair[0] if pair[0] in written else pair[1] + pair[2], digits)


def _numbers(text: str) -> Iterator[re.Match[str]]:
    return _NUMBER.finditer(_MINUS_WORD.sub(" -", in_digits(text)))


def _without_list_numbers(text: str) -> str:
    """Only numbers that count up from one are a list's: "24. That is all" states a figure."""
    lines, previous = text.split("\n"), 0
    for row, line in enumerate(lines):
        if (match := _LIST_NUMBER.match(line)) and int(match[1]) in (1, previous + 1):
            lines[row], previous = line[match.end() :], int(match[1])
    return "\n".join(lines)


def _altered_compounds(text: str, sources: Sequence[str]) -> list[str]:
    """Versions, dates and times whose parts may all occur in the sources, but not in this order."""
    given = {_parts(found) for source in sources for found in _COMPOUND.findall(source)}
    separators, starts = {parts[1] for parts in given}, given | {parts[:3] for parts in given}
    stated = {found: _parts(found) for found in _COMPOUND.findall(text)}
    return [found for found, parts in stated.items() if parts[1] in separators and parts not in starts]


def _parts(compound: str) -> tuple[str, ...]:
    """09:30 gives ("9", ":", "30")."""
    return tuple(part.lstrip("0") for part in re.split(r"([.:-])", compound))


def _readings(match: re.Match[str]) -> Figure:
    value = Decimal(("-" if match["sign"] else "") + re.sub("[,_]", "", match["digits"]))
    scale = (match["scale"] or "").strip().lower()
    if not scale:
        return (value,)
    return (value.scaleb(_SCALES[scale], _EXACT),) if scale in _SCALES else (value, value.scaleb(-2, _EXACT))


def _is_given(stated: Decimal, known: Sequence[Decimal]) -> bool:
    """`known` is sorted. A rounded figure keeps two digits, and a plain whole number must be exact."""
    _, digits, exponent = stated.as_tuple()
    is_rounded = len(digits) > 1 and exponent != 0
    margin = Decimal((0, (5,), int(exponent) - 1)) if is_rounded else Decimal(0)
    nearest = bisect_left(known, _EXACT.subtract(stated, margin))
    return nearest < len(known) and known[nearest] <= _EXACT.add(stated, margin)
