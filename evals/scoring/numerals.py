"""Numbers as people, spreadsheets and models write them."""

import re
from decimal import Decimal
from fractions import Fraction

_NUMBER = re.compile(
    r"(?:(?<![\w)])[-−])?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?<![\w.])(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d{1,3}(?!\d))?"
)
_CURRENCY = re.compile(r"R?\$|[€£¥₹]")
DECIMAL_COMMA = re.compile(r"[-−]?(?:0,\d+|\d+,(?:\d{1,2}|\d{4,})|\d{4,},\d+|\d{1,3}(?:\.\d{3})+,\d+)")
ONE_GROUP = re.compile(r"[-−]?[1-9]\d{0,2}[.,]\d{3}")
"""1,125 and 1.125 each mean one thing in London and another in Berlin."""
_POINT_GROUPS = re.compile(r"[-−]?\d{1,3}(?:\.\d{3}){2,}")
_GROUP_GAP = re.compile(r"(?<=\d)[ '\xa0\u2009\u202f](?=\d{3}(?!\d))")
_SUPERSCRIPT, _RAISED = re.compile("⁻?[⁰¹²³⁴-⁹]+"), str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
# A digit in a name or a unit, as in CO2 or m^2, is no answer.
_STATED = re.compile(
    rf"""
    (?<![A-Za-z\d^]) (?<!\^-) (?<!\d[.,])
    (?P<digits> (?:(?<![\w)])[-−–])? (?:\d{{1,3}}(?:{_GROUP_GAP.pattern}\d{{3}})+ | \d+ | (?<![\w.])(?=\.\d))
        (?:[.,]\d+)* (?:[eE][-+]?\d{{1,3}}(?!\d))? )
    (?: / (?P<divisor> [1-9]\d{{0,20}} ) (?![.,]?\d)
      | \s* [x×*] \s* 10 \^ (?P<tens> -?\d{{1,3}} ) (?!\d)
      | \^ (?P<power> -?\d{{1,2}} ) (?!\d)
      | \s+ (?P<scale> {"|".join(_SCALES)} ) \b )?
    """,
    re.VERBOSE,
)


def numbers_in(text: str) -> list[Decimal]:
    found = _NUMBER.findall(_CURRENCY.sub("", text))
    return [Decimal(number.replace(",", "").replace("−", "-")) for number in found]


def bare(target: str) -> str:
    return _GROUP_GAP.sub("", _CURRENCY.sub("", target)).strip().removesuffix("%").removeprefix("+").strip()


def as_number(target: str, decimal_comma: bool = False) -> Decimal | None:
    """A target that is one number, as a spreadsheet may show it: 1,200 or 3,5 or $4 or 12%."""
    text = bare(target)
    is_one_group = decimal_comma and "," in text and ONE_GROUP.fullmatch(text)
    if is_one_group or DECIMAL_COMMA.fullmatch(text) or (decimal_comma and _POINT_GROUPS.fullmatch(text)):
        text = text.replace(".", "").replace(",", ".")
    return numbers_in(text)[0] if _NUMBER.fullmatch(text) else None


def last_number(answer: str, decimal_comma: bool = False) -> list[Fraction]:
    """What it may mean. Where the data has decimal commas, a model may still write 1,200 the English way."""
    text = _SUPERSCRIPT.sub(lambda power: "^" + power[0].translate(_RAISED), _CURRENCY.sub("", answer))
    text = re.sub(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", text).replace("\\times", "×")
    if not (found := list(_STATED.finditer(re.sub("[{}]", "", text)))):
        return []
    last, digits = found[-1], found[-1]["digits"].replace("–", "-")
    readings = {as_number(digits), as_number(digits, decimal_comma)} - {None} or numbers_in(digits)[-1:]
    factor = (
        Fraction(10) ** int(last["tens"] or 0) * _SCALES.get(last["scale"], 1) / int(last["divisor"] or 1)
    )
    values = [Fraction(number) for number in readings if number is not None]
    return [
        value and abs(value) ** int(last["power"] or 1) * (factor if value > 0 else -factor)
        for value in values
    ]


def rounds_to(number: Decimal | Fraction, value: Decimal) -> bool:
    """A label with decimals may itself be rounded, so a more exact answer is right."""
    if value == value.to_integral_value():
        return number == value
    return abs(Fraction(number) - Fraction(value)) * 2 <= Fraction(10) ** int(value.as_tuple().exponent)
