"""The functions and constants that an expression may name."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial, reduce

from ...core import ToolError
from .numbers import (
    MAX_DIGITS,
    absolute,
    add,
    apply,
    divide,
    exp,
    floor,
    invalid,
    ln,
    modulo,
    multiply,
    negate,
    out_of_range,
    periodic,
    power,
    real_function,
)

MAX_LIST_ITEMS = 10_000
CONSTANTS = ("pi", "e")
Value = Fraction | list[Fraction]


@dataclass(frozen=True)
class Function:
    compute: Callable[..., Value]
    fewest: int = 1
    most: int = 1

    @property
    def takes_list(self) -> bool:
        return self.most == MAX_LIST_ITEMS


def call(name: str, arguments: list[Value]) -> Value:
    function = FUNCTIONS[name]
    if function.takes_list and len(arguments) == 1 and isinstance(arguments[0], list):
        arguments = list(arguments[0])
    if not function.fewest <= len(arguments) <= function.most:
        wanted = (
            function.fewest if function.fewest == function.most else f"{function.fewest} to {function.most}"
        )
        raise invalid(f"{name}() takes {wanted} number{'s' * (function.most > 1)}, not {len(arguments)}.")
    return function.compute(*map(single, arguments))


def single(value: Value) -> Fraction:
    if isinstance(value, list):
        raise invalid("A list only works in a function such as sum([1, 2]). Send one expression a call.")
    return value


def _whole(value: Fraction, name: str) -> int:
    if value.denominator != 1:
        raise invalid(f"{name}() needs whole numbers.")
    return floor(value).numerator


def _count(value: Fraction, name: str) -> int:
    if value < 0:
        raise invalid(f"{name}() needs numbers that are not negative.")
    return _whole(value, name)


def _arrangements(name: str, items: Fraction, chosen: Fraction) -> Fraction:
    n, k = _count(items, name), _count(chosen, name)
    if k > n:
        return Fraction(0)
    k = min(k, n - k) if name == "comb" else k
    digits = 0.0
    for step in range(k):
        digits += math.log10(n - step) - (math.log10(step + 1) if name == "comb" else 0)
        if digits > MAX_DIGITS:
            raise out_of_range()
    return Fraction(math.comb(n, k) if name == "comb" else math.perm(n, k))


def _round(value: Fraction, places: Fraction = Fraction(0)) -> Fraction:
    """Halves round away from zero, as on paper."""
    scale = power(Fraction(10), Fraction(_whole(places, "round")))
    magnitude = divide(floor(add(multiply(absolute(value), scale), Fraction(1, 2))), scale)
    return -magnitude if value < 0 else magnitude


def _root(degree: int, value: Fraction) -> Fraction:
    near = power(value, Fraction(1, degree))
    return Fraction(near) if type(value) is Fraction and near**degree == value else near


def _log(value: Fraction, base: Fraction | None = None) -> Fraction:
    return ln(value) if base is None else divide(ln(value), ln(base))


def _tan(angle: Fraction) -> Fraction:
    if (cosine := periodic("cos", angle)) == 0:
        raise invalid("tan has no value at that angle.")
    return divide(periodic("sin", angle), cosine)


def _hyperbolic(name: str, value: Fraction) -> Fraction:
    exp(value)  # refuses the same sizes
    return real_function(name, value)


def _sum(*values: Fraction) -> Fraction:
    return reduce(add, values, Fraction(0))


def _mean(*values: Fraction) -> Fraction:
    return divide(_sum(*values), Fraction(len(values)))


def _median(*values: Fraction) -> Fraction:
    ordered = sorted(values)
    return _mean(ordered[(len(values) - 1) // 2], ordered[len(values) // 2])


def _variance(lost_degrees: int, *values: Fraction) -> Fraction:
    centre = negate(_mean(*values))
    squares = (power(add(value, centre), Fraction(2)) for value in values)
    return divide(_sum(*squares), Fraction(len(values) - lost_degrees))


def _fold_whole(operation: Callable[[int, int], int], *values: Fraction) -> Fraction:
    wholes = [Fraction(_whole(value, operation.__name__)) for value in values]
    return reduce(partial(apply, lambda a, b: operation(a.numerator, b.numerator)), wholes)


def _range(*bounds: Fraction) -> list[Fraction]:
    wholes = [_whole(bound, "range") for bound in bounds]
    if wholes[2:] == [0]:
        raise invalid("range() needs a step that is not zero.")
    items = range(*wholes)
    if items[MAX_LIST_ITEMS:] or max(map(abs, wholes)) > 10**18:
        raise ToolError(f"range() is limited to {MAX_LIST_ITEMS:,} numbers below 1e18.", "limit")
    return [Fraction(item) for item in items]


def _of_list(compute: Callable[..., Fraction], fewest: int = 1) -> Function:
    return Function(compute, fewest, MAX_LIST_ITEMS)


FUNCTIONS = {
    "abs": Function(absolute),
    "floor": Function(floor),
    "ceil": Function(lambda x: -floor(negate(x))),
    "int": Function(lambda x: floor(x) if x >= 0 else -floor(negate(x))),
    "float": Function(lambda x: x),
    "round": Function(_round, 1, 2),
    "sqrt": Function(partial(_root, 2)),
    "cbrt": Function(partial(_root, 3)),
    "pow": Function(power, 2, 2),
    "mod": Function(modulo, 2, 2),
    "exp": Function(exp),
    "ln": Function(ln),
    "log": Function(_log, 1, 2),
    "log2": Function(lambda x: _log(x, Fraction(2))),
    "log10": Function(lambda x: _log(x, Fraction(10))),
    "sin": Function(partial(periodic, "sin")),
    "cos": Function(partial(periodic, "cos")),
    "tan": Function(_tan),
    **{name: Function(partial(real_function, name)) for name in ("asin", "acos", "atan", "tanh")},
    **{name: Function(partial(_hyperbolic, name)) for name in ("sinh", "cosh")},
    **{name: Function(partial(real_function, name)) for name in ("degrees", "radians")},
    "factorial": Function(lambda n: _arrangements("factorial", n, n)),
    "comb": Function(partial(_arrangements, "comb"), 2, 2),
    "perm": Function(partial(_arrangements, "perm"), 2, 2),
    "range": Function(_range, 1, 3),
    "min": _of_list(lambda *values: min(values)),
    "max": _of_list(lambda *values: max(values)),
    "len": _of_list(lambda *values: Fraction(len(values)), 0),
    "sum": _of_list(_sum, 0),
    "prod": _of_list(lambda *values: reduce(multiply, values)),
    "mean": _of_list(_mean),
    "median": _of_list(_median),
    # As in Python: numpy's var and std describe a population, and those of `statistics` a sample.
    "var": _of_list(partial(_variance, 0)),
    "std": _of_list(lambda *values: _root(2, _variance(0, *values))),
    "variance": _of_list(partial(_variance, 1), 2),
    "stdev": _of_list(lambda *values: _root(2, _variance(1, *values)), 2),
    "gcd": _of_list(partial(_fold_whole, math.gcd), 2),
    "lcm": _of_list(partial(_fold_whole, math.lcm), 2),
}
