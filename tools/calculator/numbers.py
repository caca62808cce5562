"""Numbers are fractions. Each operation bounds the size of its result before it does the work."""

import math
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from decimal import ROUND_HALF_UP, Context, Decimal, Inexact
from fractions import Fraction
from functools import cache
from typing import Any

from ...core import ToolError

MAX_DIGITS = 10_000
MAX_CPU_SECONDS = 2
WORKING_DIGITS = 120
TRUSTED_DIGITS = 100
"""Rounding errors stay below this digit, so a difference that starts after it is noise."""
SHOWN_DIGITS = 15
SHOWN_EXACT_DIGITS = 30

_TOO_LARGE = 10**MAX_DIGITS
_NOISE = Fraction(1, 10**TRUSTED_DIGITS)
_deadline = ContextVar("deadline", default=math.inf)
_mpmath_lock = threading.Lock()  # mpmath changes its context's precision while it works


class Approximate(Fraction):
    """A value known to `WORKING_DIGITS` digits. Whatever is computed from one is approximate too."""


def invalid(message: str) -> ToolError:
    return ToolError(message, "invalid_arguments")


def out_of_range() -> ToolError:
    return ToolError(
        f"A value is too large or too small: the limit is {MAX_DIGITS:,} digits. Try logarithms.", "limit"
    )


def start_clock() -> None:
    """Each operation is quick, but a list or a long expression can hold very many."""
    _deadline.set(time.thread_time() + MAX_CPU_SECONDS)


def check_clock() -> None:
    if time.thread_time() > _deadline.get():
        raise ToolError(f"The expression takes more than {MAX_CPU_SECONDS} s. Split it up.", "limit")


def apply(operation: Callable[..., Fraction | int], *operands: Fraction) -> Fraction:
    """Run an operation on fractions, and round its result only where it cannot stay exact."""
    check_clock()
    try:
        value = operation(*operands)
    except ZeroDivisionError:
        raise invalid("Division by zero has no result.") from None
    numerator, denominator = abs(value.numerator), value.denominator
    is_long = max(numerator, denominator) >= _TOO_LARGE
    if is_long and (numerator >= denominator * _TOO_LARGE or denominator >= numerator * _TOO_LARGE):
        raise out_of_range()
    if is_long or any(isinstance(number, Approximate) for number in (value, *operands)):
        return _approximate(Fraction(value))
    return Fraction(value)


def add(left: Fraction, right: Fraction) -> Fraction:
    total = apply(Fraction.__add__, left, right)
    is_noise = isinstance(total, Approximate) and abs(total) < abs(left) * _NOISE
    return Approximate(0) if is_noise else total


def negate(value: Fraction) -> Fraction:
    return apply(Fraction.__neg__, value)


def absolute(value: Fraction) -> Fraction:
    return apply(Fraction.__abs__, value)


def multiply(left: Fraction, right: Fraction) -> Fraction:
    return apply(Fraction.__mul__, left, right)


def divide(left: Fraction, right: Fraction) -> Fraction:
    return apply(Fraction.__truediv__, left, right)


def floor(value: Fraction) -> Fraction:
    return Fraction(math.floor(with_known_units(value)))


def modulo(left: Fraction, right: Fraction) -> Fraction:
    return add(left, negate(multiply(right, floor(divide(left, right)))))


def power(base: Fraction, exponent: Fraction) -> Fraction:
    if base == 0 or (abs(base) == 1 and exponent.denominator == 1):
        return apply(lambda base, exponent: base ** _small_equivalent(exponent), base, exponent)
    if base < 0:
        if exponent.denominator % 2 == 0 or (isinstance(exponent, Approximate) and exponent.denominator > 1):
            raise invalid("That root of a negative number is not a real number.")
        magnitude = power(negate(base), exponent)
        return negate(magnitude) if exponent.numerator % 2 else magnitude
    digits = Fraction(math.log10(max(base.numerator, base.denominator)))
    if exponent.denominator == 1 and abs(exponent) * digits <= MAX_DIGITS:
        return apply(lambda base, exponent: base**exponent.numerator, base, exponent)
    return exp(multiply(exponent, ln(base)))


def exp(value: Fraction) -> Fraction:
    if abs(value) > MAX_DIGITS * math.log(10):
        raise out_of_range()
    return real_function("exp", value)


def ln(value: Fraction) -> Fraction:
    if value <= 0:
        raise invalid("A logarithm needs a number above zero.")
    # Rounding 1 + 1e-200 to the working precision would lose all that its logarithm is made of.
    return real_function("log1p", value - 1) if value > 0.5 else real_function("log", value)


def periodic(name: str, angle: Fraction) -> Fraction:
    value = real_function(name, with_known_units(Approximate(angle)))
    return Approximate(0) if abs(value) < abs(angle) * _NOISE else value


def real_function(name: str, *arguments: Fraction) -> Fraction:
    """mpmath's function or constant of this name."""
    with _mpmath_lock:
        mp = _mpmath()
        result = getattr(mp, name)(*(mp.mpf(x.numerator) / x.denominator for x in arguments))
        if not (isinstance(result, mp.mpf) and mp.isfinite(result)):
            raise invalid(f"{name} has no real value for that number.")
        return apply(Approximate, Fraction(mp.nstr(result, WORKING_DIGITS)))


def with_known_units(value: Fraction) -> Fraction:
    """Rounding and remainders depend on the digits around the decimal point."""
    if isinstance(value, Approximate) and abs(value) > 10 ** (TRUSTED_DIGITS // 2):
        raise ToolError("A value is too large to be worked out to its last digit.", "limit")
    return value


def as_decimal(value: Fraction) -> str:
    """Whole numbers and short decimals in full, and all else to `SHOWN_DIGITS` significant digits."""
    if isinstance(value, Approximate):
        shown = _rounded(value, SHOWN_DIGITS)
        return f"{shown:f}" if -20 <= shown.adjusted() < SHOWN_DIGITS else f"{shown:e}"
    whole_digits = Decimal(int(value)).adjusted() + 1
    context = Context(prec=max(SHOWN_EXACT_DIGITS, whole_digits + 2))
    shown = context.divide(value.numerator, value.denominator)
    if context.flags[Inexact]:
        shown = _rounded(value, max(SHOWN_DIGITS, whole_digits + 2))
    return f"{shown:f}" if shown.adjusted() >= -20 else f"{shown:e}"


def _approximate(value: Fraction) -> Approximate:
    # Snap 2.999...98 to 3, so that floor(log(1000, 10)) is right and sqrt(2)^2 is a whole number.
    trusted = _rounded(value, TRUSTED_DIGITS)
    is_short = len(trusted.as_tuple().digits) <= TRUSTED_DIGITS - 20
    return Approximate(trusted if is_short else _rounded(value, WORKING_DIGITS))


def _rounded(value: Fraction, digits: int) -> Decimal:
    context = Context(prec=digits, rounding=ROUND_HALF_UP)
    return context.divide(value.numerator, value.denominator).normalize(context)


def _small_equivalent(exponent: Fraction) -> int:
    """Powers of 0, 1 and -1 depend only on the exponent's sign and parity."""
    return ((exponent > 0) - (exponent < 0)) * (2 - exponent.numerator % 2)


@cache
def _mpmath() -> Any:
    import mpmath

    context = mpmath.MPContext()
    context.dps = WORKING_DIGITS + 10
    return context
