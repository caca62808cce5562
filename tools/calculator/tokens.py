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
_GROUPED = re.compile(
    r"""(?<![\d.])(?<![\d.][eE])(?<![\d.][eE][-+])
        (?: [1-9]\d{0,2} (?:,\d{3})+                      # 1,234,567
          | [1-9]\d? (?:,\d\d){1,8} ,\d{3}                # 12,34,567
          | (?:[1-9]\d? | [1-9]\d\d(?=\ 0)) (?:\ \d{3})+  # 1 200 and 100 000, but not 100 200
        )(?!\d)""",
    re.VERBOSE,
)
_BRACKET_OR_SEPARATOR = re.compile(r"(?:(?<![a-z])([a-z]+(?:2|10)?) ?)?([(\[])|[)\]]|, ?| ", re.IGNORECASE)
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
    has_negative_operand = before.endswith(" ") and re.match(r" -\S", after)
    if word == "x" and before and (_STARTS_OPERAND.match(after) or has_negative_operand):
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
    brackets = _bracket_at_each_separator(text)

    def join(number: re.Match[str]) -> str:
        groups = re.split("[, ]", number[0])
        bracket = brackets[number.start() + len(groups[0])]
        return "".join(groups) if _is_one_number(number, groups, bracket) else number[0]

    return _GROUPED.sub(join, text)


def _is_one_number(number: re.Match[str], groups: list[str], bracket: _Bracket) -> bool:
    """max(1,200) has two arguments, while max(1,200, 5), max(1,000) and sqrt(1,600) hold thousands."""
    before, after = number.string[: number.start()], number.string[number.end() :]
    padded = [group.startswith("0") for group in groups[1:]]
    if bracket.function in ("", "round") or before.endswith(tuple(_CURRENCIES)) or all(padded):
        return True
    if " " in number[0]:
        return False
    if bracket.has_spaced_comma:
        stands_alone = not before.endswith(",") and not re.match(r",\S", after)
        # sum(100,200, 300) may as well be three numbers, unevenly spaced.
        if stands_alone and (any(padded) or len(groups[0]) < len(groups[1]) == 3):
            return True
    elif not any(padded) and bracket.function != "log":
        return False
    raise invalid(f"{number[0][:30]} is ambiguous. Leave out thousands commas, and put a space after others.")


def _bracket_at_each_separator(text: str) -> dict[int, _Bracket]:
    found: dict[int, _Bracket] = {}
    open_brackets = [_Bracket()]
    for match in _BRACKET_OR_SEPARATOR.finditer(text):
        if match[2]:
            name = (match[1] or "").lower()
            outer = open_brackets[-1].function
            if name in FUNCTIONS:
                open_brackets.append(_Bracket(name if FUNCTIONS[name].most > 1 else ""))
            else:
                is_first = text[: match.start(2)].rstrip().endswith("(")
                is_list = is_first and outer != "" and FUNCTIONS[outer].takes_list
                open_brackets.append(_Bracket(outer if is_list else ""))
        elif match[0][0] in ", ":
            found[match.start()] = open_brackets[-1]
            open_brackets[-1].has_spaced_comma |= match[0] == ", "
        elif len(open_brackets) > 1:
            open_brackets.pop()
    return found
