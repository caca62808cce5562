"""Turning a model's written working into one expression.

A small model sets a problem up far better in steps than in one formula, and gets the steps' sums wrong. So its
steps are kept, and each figure that it worked out is replaced by the expression that it came from.
"""

import re
from collections.abc import Collection
from decimal import Decimal

from ...tools.calculator import calculate

NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_THOUSANDS_OR_CURRENCY = re.compile(r"(?<=\d),(?=\d{3}\b)|[$€£]")
_STEP = re.compile(r"([^=≈\n]+)[=≈] *(?=(-?\d+(?:\.\d+)?)(?![\d.]* *[-+*/×÷^]))")
_LONE_NUMBER = re.compile(r"-?[\d.,]*\s?[%?]?")
_SYMBOLS_ONLY = re.compile(
    r"(?:what(?:'?s| is) )?([\d\s.,()]+(?:[-+*/^×÷]+[\d\s.,()]+)+)[=?]?", re.IGNORECASE
)
_UNITS = re.compile(
    r"(?<=\d)(?:[ /](?!x |thousand|\w+illion|per ?cent)[A-Za-z]+){1,4}(?= [-+*/×÷x] \(?\d|\)|$)"
)
_MAX_CHARS = 2000


def value_of(text: str) -> str | None:
    """The result, if the calculator can read the text as it stands and has something to do."""
    if not NUMBER.search(text) or _LONE_NUMBER.fullmatch(text):
        return None
    result = calculate.call_tool(calculate.spec.name, {"expression": text})
    return None if result.failure else result.text


def as_typed(message: str) -> str | None:
    """A message that is itself a calculation, without its "what is"."""
    if (value := value_of(message)) is None:
        symbols = _SYMBOLS_ONLY.fullmatch(message)  # such as 1/0: the calculator's own refusal says it best
        return symbols[1].strip() if symbols else None
    words = message.rstrip("?= ").split()
    rest = (" ".join(words[start:]) for start in (2, 1) if not NUMBER.search(" ".join(words[:start])))
    return next((text for text in rest if value_of(text) == value), " ".join(words))


def as_expression(working: str, given: Collection[Decimal]) -> str | None:
    """The last step, with the earlier ones put in. None if the last step cannot be read."""
    worked_out: dict[Decimal, str] = {}
    expression = None
    for left, result in _STEP.findall(_THOUSANDS_OR_CURRENCY.sub("", working)):
        if expression := _ending(left) or _without_units(left, result):
            expression = NUMBER.sub(lambda number: worked_out.get(Decimal(number[0]), number[0]), expression)
            if len(expression) > _MAX_CHARS:
                return None
            # A later step writes a negative result's sign itself.
            if (size := abs(Decimal(result))) not in given:
                worked_out[size] = f"(-({expression}))" if result.startswith("-") else f"({expression})"
    return expression


def _ending(text: str) -> str | None:
    """The longest ending that the calculator can read. One that follows an operator would be half a formula."""
    words = text.split()
    whole = (
        " ".join(words[start:])
        for start, before in enumerate(["", *words[:-1]])
        if not re.search(r"[-+*/×÷^(]$|^x$", before)
    )
    return next((e for e in whole if not re.match(r"[+*/×÷^]|[-x] ", e) and value_of(e)), None)


def _without_units(text: str, result: str) -> str | None:
    """Reads "5 pens * 4 days". A word such as "squared" is no unit, so the step's own result must be near."""
    expression = _ending(_UNITS.sub("", text.rstrip()))
    value = NUMBER.fullmatch((value_of(expression) or "").lstrip("-")) if expression else None
    claimed = abs(Decimal(result))
    return expression if value and abs(Decimal(value[0]) - claimed) <= claimed / 10 else None
