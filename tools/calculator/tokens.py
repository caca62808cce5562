"""Text to tokens. Here it is settled what each comma, % and x means."""

import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from .functions import CONSTANTS, FUNCTIONS
from .numbers import MAX_DIGITS, apply, invalid, out_of_range
from .spelling import respell

Token = Fraction | str

SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SUFFIXES = {"k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "bn": 10**9, "T": 10**12}
_KNOWN_WORDS = {*FUNCTIONS, *CONSTANTS, *SCALES, "of", "off", "choose", "frac"}
_CURRENCIES = "$€£¥₹"

_PIECE = re.compile(
    r"""(?P<radix>0x[0-9a-fA-F]+\b|0b[01]+\b)
      | (?P<number>(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?P<suffix>(?:[kKMBT]|bn)\b)?
      | (?P<word>(?i:log2|log10)(?!\d)|[^\W\d]+)
      | //|\S""",
    re.VERBOSE,
)
# Thousands with commas, in the Western or the Indian grouping, or with spaces where no other reading fits.
_GROUPED = re.compile(
    r"""(?<![\d.])(?<![\d.][eE])(?<![\d.][eE][-+])
        (?: [1-9]\d{0,2}(?:,\d{3})+ | [1-9]\d?(?:,\d\d)+,\d{3} | (?:[1-9]\d?|[1-9]\d\d(?=\ 0))(?:\ \d{3})+ )(?!\d)""",
    re.VERBOSE,
)
_BRACKET_OR_COMMA = re.compile(r"(?:([a-z]+(?:2|10)?) ?)?([(\[])|[)\]]|, ?", re.IGNORECASE)
_STARTS_OPERAND = re.compile(rf" ?(?:[\d.(\[{_CURRENCIES}]|(?!of|x|mod)[a-z])", re.IGNORECASE)


@dataclass
class _Bracket:
    function: str = ""
    """The function whose arguments the commas in this bracket could separate."""
    has_spaced_comma: bool = False


def tokenize(expression: str) -> list[Token]:
    text = _join_thousands(respell(expression))
    if len(set(text) & set(_CURRENCIES)) > 1:
        raise invalid("The amounts are in different currencies. Convert them first.")
    return [_token(piece, text) for piece in _PIECE.finditer(text) if piece[0] not in _CURRENCIES]


def _token(piece: re.Match[str], text: str) -> Token:
    before, after = text[: piece.start()], text[piece.end() :]
    if piece["radix"]:
        return apply(Fraction, Fraction(int(piece[0], 0)))
    if piece["number"]:
        return apply(Fraction, _number(piece["number"]) * _SUFFIXES.get(piece["suffix"], 1))
    if piece["word"]:
        return _word(piece[0].lower(), before, after)
    if piece[0] == "%":
        return _percent_or_modulo(before, after)
    if piece[0] in "=<>":
        raise invalid("Equations and comparisons do not work. Send only what to work out, such as 3 * 4.")
    if piece[0] == ";":
        raise invalid("Send one expression a call, on one line.")
    return piece[0]


def _number(digits: str) -> Fraction:
    exponent = digits.lower().partition("e")[2]
    if exponent and abs(Decimal(exponent)) > MAX_DIGITS:
        raise out_of_range()
    return Fraction(Decimal(digits))


def _word(word: str, before: str, after: str) -> str:
    # In "2 x -3" the x multiplies. In "2x - 3" it is an unknown.
    if (
        word == "x"
        and before
        and (_STARTS_OPERAND.match(after) or re.match(r" -\S", after) and before[-1] == " ")
    ):
        return "*"
    if word not in _KNOWN_WORDS:
        raise invalid(
            f"Unknown name {word[:30]!r}. Use only numbers, operators and functions such as sqrt, "
            "with no variables, units or code."
        )
    return word


def _percent_or_modulo(before: str, after: str) -> str:
    spaced_before, has_operand = before.endswith(" "), _STARTS_OPERAND.match(after)
    if (has_operand and after[0] == " " and not spaced_before) or re.match(r"-[\d.]+(?![\d.%])", after):
        raise invalid("That % is ambiguous. Write 20% * 50 for a percentage, or 20 mod 3 for a remainder.")
    return "mod" if has_operand or (spaced_before and re.match(r" -[\d.]+(?![\d.]| ?%)", after)) else "%"


def _join_thousands(text: str) -> str:
    brackets = _bracket_at_each_comma(text)

    def join(number: re.Match[str]) -> str:
        if "," in number[0]:
            bracket = brackets[text.index(",", number.start())]
            is_amount = number.start() > 0 and text[number.start() - 1] in _CURRENCIES
            if not is_amount and _separates_arguments(number[0], bracket):
                return number[0]
        return re.sub("[, ]", "", number[0])

    return _GROUPED.sub(join, text)


def _separates_arguments(number: str, bracket: _Bracket) -> bool:
    """max(1,200) has two arguments, while max(1,200, 5), max(1,000) and sqrt(1,600) hold thousands."""
    if bracket.function in ("", "round") or bracket.has_spaced_comma:
        return False
    groups = number.split(",")[1:]
    padded = [group.startswith("0") for group in groups]
    if all(padded):
        return False
    if any(padded) or bracket.function == "log":
        raise invalid(
            f"{number[:30]} is ambiguous. Leave out thousands commas, and put a space after the others."
        )
    return True


def _bracket_at_each_comma(text: str) -> dict[int, _Bracket]:
    found: dict[int, _Bracket] = {}
    open_brackets = [_Bracket()]
    for match in _BRACKET_OR_COMMA.finditer(text):
        if match[2]:
            name = (match[1] or "").lower()
            outer = open_brackets[-1].function
            if name in FUNCTIONS:
                open_brackets.append(_Bracket(name if FUNCTIONS[name].most > 1 else ""))
            else:
                is_first = text[: match.start(2)].rstrip().endswith("(")
                is_list = is_first and outer != "" and FUNCTIONS[outer].takes_list
                open_brackets.append(_Bracket(outer if is_list else ""))
        elif match[0].startswith(","):
            found[match.start()] = open_brackets[-1]
            open_brackets[-1].has_spaced_comma |= match[0] == ", "
        elif len(open_brackets) > 1:
            open_brackets.pop()
    return found
