"""A recursive-descent parser that works out values as it reads.

From loosest to tightest: + -, then * / mod of, then a sign, then ^, then the suffixes ! % °.
"""

from collections.abc import Callable
from fractions import Fraction

from ...core import ToolError
from .functions import CONSTANTS, FUNCTIONS, Value, call, single
from .numbers import (
    add,
    check_clock,
    divide,
    floor,
    invalid,
    modulo,
    multiply,
    negate,
    power,
    real_function,
    start_clock,
)
from .tokens import SCALES, Token, tokenize

MAX_CHARACTERS = 10_000
MAX_NESTING = 60

_END = ""
_CLOSING = {"(": ")", "[": "]"}
_STARTS_FACTOR = {"(", "frac", *FUNCTIONS, *CONSTANTS} - {"mod"}
_PRODUCTS: dict[Token, Callable[[Fraction, Fraction], Value]] = {
    "*": multiply,
    "of": multiply,
    "/": divide,
    "//": lambda left, right: floor(divide(left, right)),
    "mod": modulo,
    "off": lambda share, price: multiply(price, add(Fraction(1), negate(share))),
    "choose": lambda items, chosen: call("comb", [items, chosen]),
}


def evaluate(expression: str) -> Fraction:
    if len(expression) > MAX_CHARACTERS:
        raise ToolError(f"The expression is longer than {MAX_CHARACTERS:,} characters.", "limit")
    start_clock()
    tokens = tokenize(expression)
    if not tokens:
        raise invalid("The expression is empty. Send arithmetic such as 3 * 4.")
    return _Parser(tokens).whole_expression()


class _Parser:
    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = [*tokens, _END]
        self._position = 0
        self._depth = 0
        self._open_calls = [""]

    def whole_expression(self) -> Fraction:
        value = self._sum()
        if self._next != _END:
            raise self._unexpected()
        return single(value)

    @property
    def _next(self) -> Token:
        return self._tokens[self._position]

    def _take(self, *wanted: str) -> Token | None:
        token = self._next
        if token not in wanted:
            return None
        self._position += 1
        return token

    def _sum(self) -> Value:
        total, is_percentage = self._term()
        was_scaled = False
        while sign := self._take("+", "-"):
            term, term_is_percentage = self._term()
            total, term = single(total), single(term)
            if term_is_percentage and not is_percentage:  # 200 + 10% is 220, as on a desk calculator
                if was_scaled:
                    raise invalid(
                        "Two added percentages are ambiguous. Write them as factors: 200 * 1.1 * 1.05."
                    )
                term, was_scaled = multiply(total, term), True
            is_percentage &= term_is_percentage
            total = add(total, term if sign == "+" else negate(term))
        return total

    def _term(self) -> tuple[Value, bool]:
        """A product, and whether it is nothing but a percentage."""
        start = self._position
        value = self._signed()
        read = self._tokens[start : self._position]
        is_percentage = read[-1] == "%" and "^" not in read
        operator: Token = "*"
        while self._next in _PRODUCTS or self._factor_follows():
            if self._next in _PRODUCTS:
                operator = self._next
                self._position += 1
            elif operator in ("/", "//", "mod"):
                raise invalid("a/b(c) is ambiguous. Write a/(b*c) or (a/b)*c.")
            else:
                operator = "*"
            if operator == "off" and not is_percentage:
                raise invalid("'off' needs a percentage, as in 20% off 80.")
            value, is_percentage = _PRODUCTS[operator](single(value), single(self._signed())), False
        return value, is_percentage

    def _factor_follows(self) -> bool:
        """Multiplication without a sign: 2(3 + 4), 2pi, (1 + 2)3."""
        after_bracket = self._tokens[self._position - 1] == ")"
        return self._next in _STARTS_FACTOR or (after_bracket and isinstance(self._next, Fraction))

    def _signed(self) -> Value:
        # Every recursion passes through here.
        if self._depth > MAX_NESTING:
            raise ToolError(f"The expression is nested more than {MAX_NESTING} deep.", "limit")
        check_clock()
        self._depth += 1
        if sign := self._take("+", "-"):
            value = single(self._signed())
            value = negate(value) if sign == "-" else value
        else:
            value = self._suffixed()
            if self._take("^"):
                value = power(single(value), single(self._signed()))
        self._depth -= 1
        return value

    def _suffixed(self) -> Value:
        value = self._atom()
        while scale := self._take(*SCALES):
            value = multiply(single(value), Fraction(SCALES[str(scale)]))
        if self._take("!"):
            return call("factorial", [value])
        if self._take("%"):
            return divide(single(value), Fraction(100))
        if self._take("°"):
            # sin(30°) needs radians, but 90° - 30° is 60.
            return call("radians", [value]) if self._open_calls[-1] in ("sin", "cos", "tan") else value
        return value

    def _atom(self) -> Value:
        token = self._next
        if isinstance(token, Fraction):
            self._position += 1
            return token
        if self._take(*CONSTANTS):
            return real_function(token)
        if self._take("frac"):
            return divide(single(self._group()), single(self._group()))
        if self._take(*FUNCTIONS):
            self._open_calls.append(token)
            arguments = self._arguments(token)
            return call(self._open_calls.pop(), arguments)
        return self._group()

    def _group(self) -> Value:
        is_square = self._next == "["
        items = self._items()
        if len(items) == 1:
            return items[0]
        if items and not is_square and self._next not in (")", ","):
            raise _stray_comma()
        return [single(item) for item in items]

    def _arguments(self, name: str) -> list[Value]:
        self._take("of")
        if self._next == "(":
            return self._items()
        if self._next == "[" and FUNCTIONS[name].takes_list:
            return self._items()
        if self._next == "[" or FUNCTIONS[name].takes_list:
            raise invalid(f"Put the numbers in round brackets: {name}(...).")
        argument = self._signed()
        if self._next in (*CONSTANTS, "(", "of"):
            raise invalid(f"It is unclear what {name} applies to. Use brackets: {name}(...).")
        return [argument]

    def _items(self) -> list[Value]:
        opening = self._take(*_CLOSING)
        if opening is None:
            raise self._unexpected()
        items: list[Value] = []
        while not self._take(_CLOSING[str(opening)]):
            items.append(self._sum())
            if not self._take(",") and self._next != _CLOSING[str(opening)]:
                raise invalid("A bracket is not closed.") if self._next == _END else self._unexpected()
        return items

    def _unexpected(self) -> ToolError:
        token = self._next
        if isinstance(token, Fraction):
            return invalid("An operator is missing before a number. Write numbers like 1234.5.")
        if token == ",":
            return _stray_comma()
        if token == _END:
            return invalid("The expression ends too early: a number is missing.")
        return invalid(f"Unexpected {token!r}. Send plain arithmetic, such as (2 + 3) * 4.")


def _stray_comma() -> ToolError:
    return invalid("A comma is ambiguous here. Write decimals with a point (1.5), and one expression a call.")
